heddle_add_test(flow flow_test.cpp)
