# Puts the tables and the chart of PROGRAM, which is kerf_traffic, into the ladders' page in DOCS.
execute_process(COMMAND ${PROGRAM} ${DOCS}/ladders.svg OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
file(READ ${DOCS}/ladders.md page)
string(REGEX MATCHALL "([^\n]+\n)+" tables "${output}")
foreach(table IN LISTS tables)
  string(REGEX MATCH "^[a-z_]+:" name "${table}")
  string(REGEX REPLACE "```\n${name}[^`]*```" "```\n${table}```" page "${page}")
endforeach()
file(WRITE ${DOCS}/ladders.md "${page}")
