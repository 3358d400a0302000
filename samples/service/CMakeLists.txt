heddle_add_program(heddle_service main.cpp)
target_link_libraries(heddle_service PRIVATE sample_redis sample_postgres heddle::http_client nlohmann_json::nlohmann_json)
