heddle_add_library(http_client client.cpp curl_request.cpp engine.cpp response_head.cpp transfer.cpp)
target_link_libraries(heddle_http_client PUBLIC heddle::heddle PRIVATE CURL::libcurl)
