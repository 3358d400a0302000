add_library(heddle_random_programs OBJECT interpreter.cpp ledger.cpp program.cpp real_stage.cpp)
target_link_libraries(heddle_random_programs PUBLIC heddle::heddle)
heddle_set_warnings(heddle_random_programs)

heddle_add_program(heddle_stress main.cpp)
target_link_libraries(heddle_stress PRIVATE heddle_random_programs)
add_test(NAME stress COMMAND heddle_stress)

heddle_add_test(faults faults_test.cpp scarce_memory.cpp)
target_link_libraries(test_faults PRIVATE heddle_random_programs heddle::testing)
