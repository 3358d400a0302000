heddle_add_test(http_parser parser_test.cpp)
target_include_directories(test_http_parser PRIVATE ${PROJECT_SOURCE_DIR}/lib/http)
target_compile_definitions(test_http_parser PRIVATE HEDDLE_NODE_PARSER="${CMAKE_CURRENT_SOURCE_DIR}/node_parser.mjs")
heddle_add_test(http_handlers handler_test.cpp)
heddle_add_test(http_server server_disconnect_test.cpp server_framing_test.cpp server_limits_test.cpp
                server_serving_test.cpp)
if(HEDDLE_WITH_TLS)
  heddle_add_test(https_server https_test.cpp)
  target_link_libraries(test_https_server PRIVATE heddle::tls)
endif()

# heddle_server, through real clients.
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
foreach(name clients nginx load cost)
  add_test(NAME http_${name} COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties(http_${name} PROPERTIES TIMEOUT 300 ENVIRONMENT
                       "HEDDLE_SERVER=$<TARGET_FILE:heddle_server>;HEDDLE_WITH_TLS=$<TARGET_EXISTS:heddle_tls>")
endforeach()
set_tests_properties(http_cost PROPERTIES LABELS once)
set_tests_properties(http_load PROPERTIES LABELS once RUN_SERIAL ON)

# libFuzzer comes with Clang's sanitizers, so the fuzzer is built where they are on. It takes the parser's sources, not
# the library, because it must see their coverage. For a long run: fuzz_http_parser -dict=... -max_total_time=600
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_FLAGS MATCHES "-fsanitize=address")
  set(sources body_parser.cpp head_parser.cpp headers.cpp status.cpp url_encoding.cpp)
  list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/lib/http/)
  add_executable(fuzz_http_parser parser_fuzzer.cpp ${sources})
  set_target_properties(fuzz_http_parser PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  heddle_set_warnings(fuzz_http_parser)
  target_include_directories(fuzz_http_parser PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/lib/http)
  target_compile_options(fuzz_http_parser PRIVATE -O1 -fsanitize=fuzzer)
  target_link_options(fuzz_http_parser PRIVATE -fsanitize=fuzzer)
  add_test(NAME http_parser_fuzz COMMAND fuzz_http_parser -seed=1 -runs=100000 -max_len=1024
                                         -dict=${CMAKE_CURRENT_SOURCE_DIR}/parser_fuzzer.dict)
endif()
