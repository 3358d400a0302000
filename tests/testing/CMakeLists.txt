heddle_add_test(testing cases_test.cpp simulation_test.cpp trials_test.cpp)
target_link_libraries(test_testing PRIVATE heddle::testing heddle_case_programs heddle_conformance)
