heddle_add_library(testing injection.cpp scheduler.cpp simulation.cpp trials.cpp)
target_link_libraries(heddle_testing PUBLIC heddle::heddle)
