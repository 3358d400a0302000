# A program of the benchmarks that does not use heddle.
function(heddle_add_bench_peer name source)
  add_executable(${name} ${source})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  target_compile_features(${name} PRIVATE cxx_std_20)
  target_link_libraries(${name} PRIVATE Asio::Asio Threads::Threads)
  # Asio 1.22 does not see that Clang has coroutines.
  target_compile_definitions(${name} PRIVATE ASIO_HAS_CO_AWAIT=1 ASIO_HAS_STD_COROUTINE=1)
  heddle_set_warnings(${name})
endfunction()

heddle_add_bench_peer(bench_asio peers/asio_scheduler.cpp)
heddle_add_bench_peer(bench_asio_server peers/asio_server.cpp)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  heddle_add_bench_peer(bench_epoll_server peers/epoll_server_linux.cpp)
  heddle_add_bench_peer(bench_load load_linux.cpp)
endif()

find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
add_test(NAME bench_results COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/results_test.py)
set_tests_properties(bench_results PROPERTIES LABELS once)

heddle_add_program(bench_heddle scheduler.cpp)
heddle_add_program(bench_wide_adapters wide_adapters.cpp)
heddle_add_program(bench_wide_router wide_router.cpp)
heddle_add_program(bench_wide_flow wide_flow.cpp)

if(HEDDLE_WITH_INTEGRATIONS AND HEDDLE_WITH_HTTP_CLIENT AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  heddle_add_program(bench_wide_clients wide_clients.cpp)
  target_link_libraries(bench_wide_clients PRIVATE heddle::http_client sample_redis CURL::libcurl)
  target_compile_definitions(bench_wide_clients PRIVATE WITH_SERVERS="${PROJECT_SOURCE_DIR}/samples/service/with_servers.py")
endif()
heddle_add_program(bench_wide_core wide_core.cpp)
