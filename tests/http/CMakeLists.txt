heddle_add_test(http_parser parser_test.cpp)
target_include_directories(test_http_parser PRIVATE ${PROJECT_SOURCE_DIR}/lib/http)
target_compile_definitions(test_http_parser PRIVATE HEDDLE_NODE_PARSER="${CMAKE_CURRENT_SOURCE_DIR}/node_parser.mjs")
heddle_add_test(http_handlers handler_test.cpp)
