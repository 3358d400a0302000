# How heddle's own libraries, programs and tests are declared.

function(heddle_set_warnings target)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF CXX_SCAN_FOR_MODULES OFF)
  if(PROJECT_IS_TOP_LEVEL)
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow)
  endif()
endfunction()

# heddle_add_library(NAME [SOURCE...]) makes heddle::NAME.
function(heddle_add_library name)
  set(target heddle_${name})
  if(name STREQUAL "heddle")
    set(target heddle)
  endif()
  add_library(${target} ${ARGN})
  add_library(heddle::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  heddle_set_warnings(${target})
endfunction()

# heddle_add_program(NAME SOURCE...) makes bin/NAME, linked to heddle::heddle.
function(heddle_add_program name)
  add_executable(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  target_link_libraries(${name} PRIVATE heddle::heddle)
  heddle_set_warnings(${name})
endfunction()

# heddle_add_test(NAME SOURCE...) makes the doctest program bin/test_NAME and the CTest test NAME.
function(heddle_add_test name)
  heddle_add_program(test_${name} ${ARGN})
  target_link_libraries(test_${name} PRIVATE heddle_test_main)
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()
