add_library(sample_redis OBJECT redis.cpp)
target_include_directories(sample_redis PUBLIC .)
target_link_libraries(sample_redis PUBLIC heddle::heddle PkgConfig::hiredis)
heddle_set_warnings(sample_redis)

heddle_add_program(heddle_redis main.cpp)
target_link_libraries(heddle_redis PRIVATE sample_redis)
