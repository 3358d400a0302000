heddle_add_test(io tcp_test.cpp)

if(HEDDLE_WITH_TLS)
  heddle_add_test(tls tls_test.cpp)
  target_link_libraries(test_tls PRIVATE heddle::tls)
endif()
