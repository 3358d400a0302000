heddle_add_test(sync channel_test.cpp locks_test.cpp pacing_test.cpp select_test.cpp sharing_test.cpp stress_test.cpp)
target_link_libraries(test_sync PRIVATE heddle::testing heddle_test_story)

heddle_add_test(sync_allocation allocation_test.cpp)
target_link_libraries(test_sync_allocation PRIVATE heddle_allocation_count)
set_tests_properties(sync_allocation PROPERTIES LABELS once)

heddle_add_compile_failure(send_not_awaited mistakes.cpp "write co_await" -DSEND_NOT_AWAITED)
heddle_add_compile_failure(lock_not_awaited mistakes.cpp "auto guard = co_await" -DLOCK_NOT_AWAITED)
heddle_add_compile_failure(shared_result_not_copyable mistakes.cpp "std::shared_ptr" -DSHARED_RESULT_NOT_COPYABLE)
