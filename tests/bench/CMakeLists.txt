# A program of the benchmarks that does not use heddle.
function(heddle_add_bench_peer name source)
  add_executable(${name} ${source})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  target_link_libraries(${name} PRIVATE Asio::Asio Threads::Threads)
  # Asio 1.22 does not see that Clang has coroutines.
  target_compile_definitions(${name} PRIVATE ASIO_HAS_CO_AWAIT=1 ASIO_HAS_STD_COROUTINE=1)
  heddle_set_warnings(${name})
  # GCC takes the way that Asio 1.22 recycles its coroutines' frames for a mismatch.
  target_compile_options(${name} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-mismatched-new-delete>)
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
if(HEDDLE_WITH_TLS)
  heddle_add_program(bench_wide_io wide_io.cpp)
  target_link_libraries(bench_wide_io PRIVATE heddle::tls)
endif()
heddle_add_program(bench_wide_dispatchers wide_dispatchers.cpp)
heddle_add_program(bench_wide_sync wide_sync.cpp)
if(TARGET heddle_inspector)
  heddle_add_program(bench_wide_observe wide_observe.cpp)
  target_link_libraries(bench_wide_observe PRIVATE heddle::inspector)
endif()

heddle_add_bench_peer(bench_wide_compile wide_compile.cpp)
string(JOIN " " compile "'${CMAKE_CXX_COMPILER}'" -std=c++23 -c -o /dev/null -DASIO_HAS_CO_AWAIT=1
       -DASIO_HAS_STD_COROUTINE=1 "'-I${PROJECT_SOURCE_DIR}/include'" "'-idirafter${Asio_INCLUDE_DIR}'")
target_compile_definitions(bench_wide_compile PRIVATE BENCH_DIR="${CMAKE_CURRENT_SOURCE_DIR}" COMPILE_COMMAND="${compile}")
# These two are targets only so that they are linted.
heddle_add_program(bench_one_task EXCLUDE_FROM_ALL one_task.cpp)
heddle_add_program(bench_asio_one_task EXCLUDE_FROM_ALL peers/asio_one_task.cpp)
