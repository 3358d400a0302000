// Mistakes that the compiler refuses, one for each macro.
#include <heddle/sync/channel.hpp>
#include <heddle/sync/mutex.hpp>
#include <heddle/sync/shared_result.hpp>

heddle::task<> mistaken([[maybe_unused]] heddle::channel<int>& numbers, [[maybe_unused]] heddle::mutex& lock) {
#if defined(SEND_NOT_AWAITED)
  numbers.send(1);
#elif defined(LOCK_NOT_AWAITED)
  lock.lock();
#elif defined(SHARED_RESULT_NOT_COPYABLE)
  heddle::shared_result<std::unique_ptr<int> > result;
#endif
  co_return;
}
