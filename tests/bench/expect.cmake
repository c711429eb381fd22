# expect(STATUS PATTERN argument...) runs PROGRAM, and fails unless it exits so and prints that.
function(expect status pattern)
  execute_process(COMMAND ${PROGRAM} ${ARGN} RESULT_VARIABLE result OUTPUT_VARIABLE output ERROR_VARIABLE output)
  if(NOT result EQUAL status OR NOT output MATCHES "${pattern}")
    message(FATAL_ERROR "${ARGN}\nexpected status ${status} and '${pattern}', got ${result} and:\n${output}")
  endif()
endfunction()
