add_library(heddle_flow_script OBJECT script.cpp)
target_link_libraries(heddle_flow_script PUBLIC heddle::heddle)
target_include_directories(heddle_flow_script PUBLIC .)
target_compile_options(heddle_flow_script PRIVATE $<$<CONFIG:Release>:-O0>)
heddle_set_warnings(heddle_flow_script)

heddle_add_test(flow flow_test.cpp operator_test.cpp hot_test.cpp)
target_link_libraries(test_flow PRIVATE heddle_flow_script)
