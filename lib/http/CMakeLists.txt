target_sources(heddle PRIVATE
  body_parser.cpp exchange.cpp fault.cpp head_parser.cpp headers.cpp request.cpp response_format.cpp route_trie.cpp
  router.cpp status.cpp test_client.cpp url_encoding.cpp)
