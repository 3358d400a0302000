heddle_add_test(io reading_test.cpp tcp_test.cpp transports_test.cpp)

find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
add_test(NAME echo COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/echo_test.py $<TARGET_FILE:heddle_echo>)
set_tests_properties(echo PROPERTIES TIMEOUT 300)

if(HEDDLE_WITH_TLS)
  heddle_add_test(tls tls_test.cpp)
  target_link_libraries(test_tls PRIVATE heddle::tls)
endif()
