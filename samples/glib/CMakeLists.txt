heddle_add_program(heddle_glib main.cpp)
target_link_libraries(heddle_glib PRIVATE PkgConfig::glib)
