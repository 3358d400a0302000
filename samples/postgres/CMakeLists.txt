add_library(sample_postgres OBJECT postgres.cpp)
target_include_directories(sample_postgres PUBLIC .)
target_link_libraries(sample_postgres PUBLIC heddle::heddle PkgConfig::libpq)
heddle_set_warnings(sample_postgres)

heddle_add_program(heddle_postgres main.cpp)
target_link_libraries(heddle_postgres PRIVATE sample_postgres)
