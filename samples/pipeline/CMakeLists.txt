add_library(heddle_survey OBJECT survey.cpp)
target_link_libraries(heddle_survey PUBLIC heddle::heddle)
target_include_directories(heddle_survey PUBLIC .)
heddle_set_warnings(heddle_survey)

heddle_add_program(heddle_pipeline main.cpp)
target_link_libraries(heddle_pipeline PRIVATE heddle_survey)
