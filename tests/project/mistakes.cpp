// The mistakes that newcomers make, one for each macro. With no macro defined, this file compiles.
#include <heddle/heddle.hpp>

heddle::task<int> fetch(int id) { co_return id; }

heddle::task<> mistaken([[maybe_unused]] heddle::scope& s) {
#if defined(TASK_NOT_AWAITED)
  fetch(1);
#elif defined(TASK_GIVEN_TO_LAUNCH)
  s.launch(fetch(1));
#elif defined(TASK_GIVEN_TO_TIMEOUT)
  [[maybe_unused]] int value = co_await heddle::with_timeout(std::chrono::seconds(1), fetch(1));
#elif defined(FUNCTION_AWAITED)
  co_await fetch;
#elif defined(BODY_WITH_PARAMETERS)
  co_await heddle::with_context(heddle::cpu, fetch);
#elif defined(LAUNCH_WITH_WRONG_ARGUMENTS)
  s.launch(fetch, "one");
#elif defined(SCOPE_BODY_WITHOUT_SCOPE)
  co_await heddle::with_scope([] { return fetch(1); });
#endif
  co_return;
}
