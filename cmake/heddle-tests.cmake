# How heddle's tests are declared. Every preset runs a test, unless it has one of these labels:
#   once          only the release preset runs it
#   per_compiler  one preset for each compiler runs it: release and asan

# Optimising a test doubles its compile time. It is worth that where the optimiser can break the code under test:
# thread-locals across a suspension, frame elision and lock-free protocols.
set(heddle_optimized_tests "/tests/(core|dispatchers|sync|stress)(/|$)")

# heddle_add_test(NAME SOURCE...) makes the doctest program bin/test_NAME and the CTest test NAME.
function(heddle_add_test name)
  heddle_add_program(test_${name} ${ARGN})
  target_link_libraries(test_${name} PRIVATE heddle_test_main)
  if(NOT CMAKE_CURRENT_SOURCE_DIR MATCHES ${heddle_optimized_tests})
    target_compile_options(test_${name} PRIVATE $<$<CONFIG:Release>:-O0>)
  endif()
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

# heddle_add_compile_failure(NAME SOURCE REGEX [FLAG...]) makes the CTest test compile_failure_NAME. It passes if
# SOURCE does not compile, with warnings as errors, and the first error or one of its notes matches REGEX.
function(heddle_add_compile_failure name source regex)
  cmake_path(ABSOLUTE_PATH source)
  set(includes "$<TARGET_PROPERTY:heddle,INTERFACE_INCLUDE_DIRECTORIES>")
  set(definitions "$<TARGET_PROPERTY:heddle,INTERFACE_COMPILE_DEFINITIONS>")
  add_test(NAME compile_failure_${name}
           COMMAND ${CMAKE_COMMAND} -P ${PROJECT_SOURCE_DIR}/cmake/expect-compile-failure.cmake -- "${regex}"
                   ${CMAKE_CXX_COMPILER} -std=c++23 -fsyntax-only -Werror -I${PROJECT_SOURCE_DIR}/include
                   "-idirafter$<JOIN:${includes},;-idirafter>" "-D$<JOIN:${definitions},;-D>" ${ARGN} ${source}
           COMMAND_EXPAND_LISTS)
  set_tests_properties(compile_failure_${name} PROPERTIES LABELS per_compiler TIMEOUT 300)
endfunction()
