# cmake -P expect-compile-failure.cmake -- REGEX COMPILER ARGUMENT...
set(expected "${CMAKE_ARGV4}")  # not a -D option, which would lose a trailing space
math(EXPR last "${CMAKE_ARGC} - 1")
foreach(index RANGE 5 ${last})
  list(APPEND command "${CMAKE_ARGV${index}}")
endforeach()

set(ENV{LC_ALL} C)
execute_process(COMMAND ${command} RESULT_VARIABLE status ERROR_VARIABLE errors)
message("${errors}")
if(status EQUAL 0)
  message(FATAL_ERROR "The mistake compiled.")
endif()

# People read the first error, so advice that comes only in a later one does not count. Nor do quoted source lines.
string(REGEX REPLACE "\n *[0-9]* \\|[^\n]*" "" first_error "${errors}")
string(FIND "${first_error}" "error: " start)
math(EXPR start "${start} + 1")
string(SUBSTRING "${first_error}" ${start} -1 rest)
string(FIND "${rest}" "error: " length)
if(length GREATER -1)
  math(EXPR length "${start} + ${length}")
  string(SUBSTRING "${first_error}" 0 ${length} first_error)
endif()
if(NOT first_error MATCHES "${expected}")
  message(FATAL_ERROR "The first error does not match: ${expected}")
endif()
