# The suite that every dispatcher must pass, compiled once.
add_library(heddle_conformance OBJECT conformance.cpp)
target_include_directories(heddle_conformance PUBLIC .)
target_link_libraries(heddle_conformance PUBLIC heddle::heddle PRIVATE heddle_test_main)
heddle_set_warnings(heddle_conformance)

heddle_add_test(dispatchers blocking_pool_test.cpp cpu_pool_test.cpp event_loop_test.cpp every_dispatcher_test.cpp
                runtime_test.cpp sleeping_test.cpp usable_cpus_linux_test.cpp)
target_link_libraries(test_dispatchers PRIVATE heddle_conformance heddle_test_story)

if(HEDDLE_BUILD_SAMPLES)
  add_test(NAME sample_own_dispatcher COMMAND heddle_own_dispatcher)
  set_tests_properties(sample_own_dispatcher PROPERTIES PASS_REGULAR_EXPRESSION
                       "started on renderer\ncomputed on heddle-cpu-[0-9]+\ndrawn on renderer")
endif()
