# Keeps the code and the output that the pages show equal to the real ones. A marker names what fills the block below it:
#
#   <!-- quote FILE | FIRST -->          the line that holds FIRST, with its comment, down to its closing brace
#   <!-- quote FILE | FIRST | LAST -->   the same, down to the next line that holds LAST
#   <!-- run ARGUMENTS -->               what kerf_guide prints
#
#   cmake [-DPROGRAM=build/kerf_guide] [-DCHECK=ON] [-DROOT=FOLDER] -P docs/guide/code/refresh.cmake
#
# It rewrites the pages and draws the pictures anew, or with CHECK fails where a page differs. Without a PROGRAM it
# leaves the outputs and the pictures alone.
cmake_minimum_required(VERSION 3.25)
if(NOT ROOT)
  get_filename_component(ROOT ${CMAKE_CURRENT_LIST_DIR}/../../.. ABSOLUTE)
endif()

# With AVX-512 the convolutions would be oneDNN's, whose roundings could tip a printed digit.
set(ENV{DNNL_MAX_CPU_ISA} AVX2)

# Splits TEXT before the first NEEDLE. Without one, the second part is empty.
function(cut text needle before_name after_name)
  string(FIND "${text}" "${needle}" at)
  if(at EQUAL -1)
    string(LENGTH "${text}" at)
  endif()
  string(SUBSTRING "${text}" 0 ${at} before)
  string(SUBSTRING "${text}" ${at} -1 after)
  set(${before_name} "${before}" PARENT_SCOPE)
  set(${after_name} "${after}" PARENT_SCOPE)
endfunction()

function(quote file first last result)
  if(NOT EXISTS ${ROOT}/${file})
    message(FATAL_ERROR "${page} quotes ${file}, which does not exist")
  endif()
  file(READ ${ROOT}/${file} source)
  string(FIND "${source}" "${first}" earliest)
  string(FIND "${source}" "${first}" latest REVERSE)
  if(earliest EQUAL -1 OR NOT earliest EQUAL latest)
    message(FATAL_ERROR "${page} quotes from '${first}', which must stand exactly once in ${file}")
  endif()

  cut("\n${source}" "${first}" above below)
  string(REGEX MATCH "(\n *(//|template )[^\n]*)*\n( *)[^\n]*$" opening "${above}")
  set(indent "${CMAKE_MATCH_3}")
  if(last STREQUAL "")
    set(last "\n${indent}}")
  endif()
  cut("${below}" "${last}" body rest)
  if(rest STREQUAL "")
    message(FATAL_ERROR "${page} quotes from '${first}', but ${file} has no '${last}' after it")
  endif()
  string(REGEX MATCH "^\n?[^\n]*" closing "${rest}")
  string(REPLACE "\n${indent}" "\n" lines "${opening}${body}${closing}")
  set(${result} "\n// ${file}${lines}" PARENT_SCOPE)
endfunction()

function(run arguments result)
  separate_arguments(words UNIX_COMMAND "${arguments}")
  if(NOT CHECK AND NOT arguments MATCHES "=")
    list(APPEND words --picture ${ROOT}/docs/guide/pictures/${arguments}.svg)
  endif()
  execute_process(COMMAND ${PROGRAM} ${words} OUTPUT_VARIABLE output OUTPUT_STRIP_TRAILING_WHITESPACE
                  COMMAND_ERROR_IS_FATAL ANY)
  set(${result} "\n$ build/kerf_guide ${arguments}\n${output}" PARENT_SCOPE)
endfunction()

# What belongs in the block under a marker, with a line break before each line.
function(contents_for marker present result)
  if(marker MATCHES "^quote ([^ ]+) \\| (.+) \\| (.+)$")
    quote("${CMAKE_MATCH_1}" "${CMAKE_MATCH_2}" "${CMAKE_MATCH_3}" contents)
  elseif(marker MATCHES "^quote ([^ ]+) \\| (.+)$")
    quote("${CMAKE_MATCH_1}" "${CMAKE_MATCH_2}" "" contents)
  elseif(NOT marker MATCHES "^run (.+)$")
    message(FATAL_ERROR "${page} has the marker '${marker}'. Expected 'quote FILE | FIRST' or 'run ARGUMENTS'")
  elseif(PROGRAM)
    run("${CMAKE_MATCH_1}" contents)
  else()
    set(contents "${present}")
  endif()
  set(${result} "${contents}" PARENT_SCOPE)
endfunction()

function(refresh page)
  file(READ ${ROOT}/${page} original)
  cut("${original}" "\n<!-- " fresh rest)
  while(NOT rest STREQUAL "")
    if(NOT rest MATCHES "^(\n<!-- ([^\n]*) -->\n```[a-z]*)(.*)$")
      message(FATAL_ERROR "${page} has a marker without a block of code right below it")
    endif()
    set(heading "${CMAKE_MATCH_1}")
    set(marker "${CMAKE_MATCH_2}")
    cut("${CMAKE_MATCH_3}" "\n```" present rest)
    contents_for("${marker}" "${present}" contents)
    if(CHECK AND NOT present STREQUAL contents)
      message(NOTICE "${page} shows:${present}\n\nbut it is now:${contents}\n")
      message(SEND_ERROR "${page} has drifted at '${marker}'. Run make docs, and read the text around it")
    endif()
    cut("${rest}" "\n<!-- " prose rest)
    string(APPEND fresh "${heading}${contents}${prose}")
  endwhile()
  if(NOT CHECK AND NOT fresh STREQUAL original)
    file(WRITE ${ROOT}/${page} "${fresh}")
    message(NOTICE "Rewrote ${page}")
  endif()
endfunction()

file(GLOB pages RELATIVE ${ROOT} ${ROOT}/docs/guide/*.md ${ROOT}/docs/architecture.md)
foreach(page IN LISTS pages)
  refresh(${page})
endforeach()
