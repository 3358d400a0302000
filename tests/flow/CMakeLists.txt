add_library(heddle_flow_script OBJECT script.cpp)
target_link_libraries(heddle_flow_script PUBLIC heddle::heddle)
target_include_directories(heddle_flow_script PUBLIC .)
target_compile_options(heddle_flow_script PRIVATE $<$<CONFIG:Release>:-O0>)
heddle_set_warnings(heddle_flow_script)

heddle_add_test(flow flow_test.cpp operator_test.cpp hot_test.cpp)
target_link_libraries(test_flow PRIVATE heddle_flow_script)

heddle_add_test(flow_exploration exploration_test.cpp)
target_link_libraries(test_flow_exploration PRIVATE heddle::testing)

heddle_add_test(flow_allocation allocation_test.cpp)
target_link_libraries(test_flow_allocation PRIVATE heddle_allocation_count)
set_tests_properties(flow_allocation PROPERTIES LABELS once)

if(TARGET heddle_survey)
  heddle_add_test(pipeline pipeline_test.cpp)
  target_link_libraries(test_pipeline PRIVATE heddle_survey heddle::testing)
endif()

heddle_add_compile_failure(flow_not_collected mistakes.cpp "write co_await f.collect" -DFLOW_NOT_COLLECTED)
heddle_add_compile_failure(map_takes_other_type mistakes.cpp "heddle: this function cannot be called"
                           -DMAP_TAKES_OTHER_TYPE)
