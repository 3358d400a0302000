target_sources(heddle PRIVATE
  body_parser.cpp connection.cpp events.cpp exchange.cpp fault.cpp head_parser.cpp headers.cpp request.cpp
  response_format.cpp route_trie.cpp router.cpp server.cpp session.cpp session_streams.cpp status.cpp test_client.cpp
  url_encoding.cpp wire.cpp worker.cpp)
if(HEDDLE_WITH_HTTP_CLIENT)
  add_subdirectory(client)
endif()
