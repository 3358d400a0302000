target_sources(heddle PRIVATE body_parser.cpp fault.cpp head_parser.cpp headers.cpp status.cpp url_encoding.cpp)
