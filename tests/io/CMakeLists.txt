heddle_add_test(io tcp_test.cpp)
