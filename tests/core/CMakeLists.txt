add_subdirectory(cases)

add_library(heddle_test_story OBJECT story.cpp)
target_link_libraries(heddle_test_story PUBLIC heddle::heddle doctest::doctest PRIVATE spdlog::spdlog)
target_include_directories(heddle_test_story PUBLIC .)
heddle_set_warnings(heddle_test_story)

heddle_add_test(core callback_test.cpp cancellation_test.cpp context_test.cpp corner_test.cpp owned_scope_test.cpp
                race_test.cpp scope_test.cpp task_test.cpp timer_wheel_test.cpp when_test.cpp)
target_link_libraries(test_core PRIVATE heddle_test_story)

# A program of its own, so that no inline function comes from a file compiled with NDEBUG.
heddle_add_test(borrowing borrow_test.cpp story.cpp)
target_compile_options(test_borrowing PRIVATE -UNDEBUG)
target_link_libraries(test_borrowing PRIVATE spdlog::spdlog)

heddle_add_test(core_allocation allocation_test.cpp)
target_link_libraries(test_core_allocation PRIVATE heddle_allocation_count)
set_tests_properties(core_allocation PROPERTIES LABELS once)
