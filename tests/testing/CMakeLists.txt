heddle_add_test(testing simulation_test.cpp trials_test.cpp)
target_link_libraries(test_testing PRIVATE heddle::testing)
