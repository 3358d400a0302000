# heddle_server shows the same recordings.
add_library(loop_examples OBJECT examples.cpp)
target_link_libraries(loop_examples PUBLIC heddle::heddle)
heddle_set_warnings(loop_examples)

if(TARGET heddle_inspector)
  heddle_add_program(heddle_loop_recording main.cpp)
  target_link_libraries(heddle_loop_recording PRIVATE heddle::inspector loop_examples)
endif()
