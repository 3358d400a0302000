heddle_add_test(observe_logs log_test.cpp stall_test.cpp)
target_link_libraries(test_observe_logs PRIVATE spdlog::spdlog)
heddle_add_test(observe_tasks snapshot_test.cpp recording_test.cpp)
target_link_libraries(test_observe_tasks PRIVATE loop_examples)

if(NOT TARGET heddle_inspector)
  return()
endif()

heddle_add_program(observe_specimen specimen.cpp)
target_link_libraries(observe_specimen PRIVATE heddle::inspector loop_examples)

find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
foreach(name inspector gdb page)
  add_test(NAME observe_${name} COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set(environment PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/http HEDDLE_SERVER=$<TARGET_FILE:heddle_server>
                  HEDDLE_SPECIMEN=$<TARGET_FILE:observe_specimen>
                  HEDDLE_LOOP_RECORDING=$<TARGET_FILE:heddle_loop_recording>)
  set_tests_properties(observe_${name} PROPERTIES TIMEOUT 300 ENVIRONMENT "${environment}")
endforeach()
set_tests_properties(observe_page PROPERTIES LABELS once)
# A sanitized program's core file takes terabytes.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  set_tests_properties(observe_gdb PROPERTIES DISABLED ON)
endif()
