add_library(heddle_random_programs OBJECT interpreter.cpp ledger.cpp program.cpp real_stage.cpp)
target_link_libraries(heddle_random_programs PUBLIC heddle::heddle)
heddle_set_warnings(heddle_random_programs)

heddle_add_program(heddle_stress main.cpp)
target_link_libraries(heddle_stress PRIVATE heddle_random_programs)
add_test(NAME stress COMMAND heddle_stress)

heddle_add_test(faults faults_test.cpp scarce_memory.cpp)
target_link_libraries(test_faults PRIVATE heddle_random_programs heddle::testing)
if(CMAKE_CXX_COMPILER_ID MATCHES Clang AND CMAKE_CXX_FLAGS MATCHES "sanitize=thread")
  # The race detector's operator new can be replaced only if it is in a shared library.
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} --print-resource-dir OUTPUT_VARIABLE resources
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  target_link_options(test_faults PRIVATE -shared-libsan -frtlib-add-rpath -Wl,-rpath,${resources}/lib/linux)
endif()
