# Makes a little project, lets its page drift in every way, and expects refresh.cmake to notice and to mend it.
cmake_minimum_required(VERSION 3.25)
set(root ${CMAKE_CURRENT_BINARY_DIR}/drift)
set(page ${root}/docs/guide/page.md)

# expect(STATUS PATTERN command...)
function(expect status pattern)
  execute_process(COMMAND ${ARGN} RESULT_VARIABLE result OUTPUT_VARIABLE output ERROR_VARIABLE output)
  string(REGEX REPLACE "[ \n]+" " " output "${output}") # CMake wraps its messages
  if(NOT result EQUAL status OR NOT output MATCHES "${pattern}")
    message(FATAL_ERROR "${ARGN}\nexpected status ${status} and '${pattern}', got ${result} and:\n${output}")
  endif()
endfunction()

function(edit file from to)
  file(READ ${file} text)
  string(REPLACE "${from}" "${to}" text "${text}")
  file(WRITE ${file} "${text}")
endfunction()

set(script -DROOT=${root} -DPROGRAM=${PROGRAM} -P ${CMAKE_CURRENT_LIST_DIR}/../../docs/guide/code/refresh.cmake)
set(rewrite ${CMAKE_COMMAND} ${script})
set(check ${CMAKE_COMMAND} -DCHECK=ON ${script})

file(REMOVE_RECURSE ${root})
file(WRITE ${root}/source.cpp [=[
struct Thing {
  int before() { return 0; }
  // Says "why".
  template <class T>
  int first(T a[]) {
    if (a[0]) {
      put("${x}\n");
    }
    return 1;
  }
};
]=])
set(wanted [=[
Text; [more.
<!-- quote source.cpp | int first( -->
```cpp
// source.cpp
// Says "why".
template <class T>
int first(T a[]) {
  if (a[0]) {
    put("${x}\n");
  }
  return 1;
}
```
<!-- quote source.cpp | if (a[0]) | put( -->
```cpp
// source.cpp
if (a[0]) {
  put("${x}\n");
```
]=])
string(REGEX REPLACE "```cpp[^`]*```" "```cpp\n```" emptied "${wanted}")
file(WRITE ${page} "${emptied}")
expect(0 "Rewrote docs/guide/page.md" ${rewrite})
file(READ ${page} written)
if(NOT written STREQUAL wanted)
  message(FATAL_ERROR "expected:\n${wanted}\ngot:\n${written}")
endif()

edit(${root}/source.cpp "return 1" "return 2")
expect(1 "return 1.*return 2.*drifted at 'quote source.cpp . int first" ${check})
file(APPEND ${page} "<!-- run tensors -->\n```console\n```\n")
expect(0 "Rewrote" ${rewrite})
expect(0 "^$" ${check})

edit(${page} "bf16" "fp16")
expect(1 "fp16.*bf16.*drifted at 'run tensors'" ${check})
edit(${root}/source.cpp "before(" "first(")
expect(1 "exactly once" ${check})
file(WRITE ${page} "\n<!-- run tensors -->\n\n```console\n```\n")
expect(1 "without a block" ${check})

expect(2 "did you mean tensors" ${PROGRAM} tensor)
expect(2 "did you mean stride" ${PROGRAM} convolution strid=2)
expect(2 "a whole number from 1 to" ${PROGRAM} convolution stride=1.5)
