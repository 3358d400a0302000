heddle_add_test(library_driver library_driver_test.cpp)

if(HEDDLE_WITH_HTTP_CLIENT)
  heddle_add_test(http_client client_connections_test.cpp client_streams_test.cpp client_test.cpp)
  target_link_libraries(test_http_client PRIVATE heddle::http_client)
  if(TARGET heddle::tls)
    target_sources(test_http_client PRIVATE client_tls_test.cpp)
    target_link_libraries(test_http_client PRIVATE heddle::tls OpenSSL::Crypto)
  endif()
endif()

if(NOT HEDDLE_WITH_INTEGRATIONS)
  return()
endif()
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

heddle_add_test(library_loops loops_test.cpp)
target_link_libraries(test_library_loops PRIVATE heddle_conformance sample_libevent PkgConfig::glib PkgConfig::libuv)

heddle_add_program(test_databases postgres_test.cpp redis_test.cpp)
target_link_libraries(test_databases PRIVATE heddle_test_main sample_postgres sample_redis)
target_compile_options(test_databases PRIVATE $<$<CONFIG:Release>:-O0>)
add_test(NAME databases COMMAND ${Python3_EXECUTABLE} -B ${PROJECT_SOURCE_DIR}/samples/service/with_servers.py
                                --only redis --only postgres $<TARGET_FILE:test_databases>)
set_tests_properties(databases PROPERTIES TIMEOUT 300)

if(TARGET heddle_service)
  add_test(NAME sample_service COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/service_test.py
                                       $<TARGET_FILE_DIR:heddle_service>)
  set_tests_properties(sample_service PROPERTIES TIMEOUT 300)
endif()
