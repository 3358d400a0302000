heddle_add_program(heddle_libuv main.cpp)
target_link_libraries(heddle_libuv PRIVATE PkgConfig::libuv)
