add_library(sample_libevent OBJECT evhttp_bridge.cpp)
target_include_directories(sample_libevent PUBLIC .)
target_link_libraries(sample_libevent PUBLIC heddle::heddle PkgConfig::libevent)
heddle_set_warnings(sample_libevent)

heddle_add_program(heddle_libevent main.cpp)
target_link_libraries(heddle_libevent PRIVATE sample_libevent)
