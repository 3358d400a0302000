#include <heddle/dispatchers/abandonable.hpp>

namespace heddle::detail {

task<> abandonable_call::offload(std::shared_ptr<abandonable_call> call) {
  // The job holds its own scope, which so lasts as long as it is needed and no longer.
  const auto make_call = [](std::shared_ptr<abandonable_call> owned, continuation<> done,
                            const std::shared_ptr<owned_scope>& /*keeper*/) -> task<> {
    const std::exception_ptr failure = co_await owned->make();
    // A caller that is still there should be the one to destroy the arguments, before it goes on.
    owned.reset();
    if (!done.resume() && failure) std::rethrow_exception(failure);
  };
  const auto launch = [&](continuation<> done) {
    const auto keeper = std::make_shared<owned_scope>(current_context().values() + blocking);
    return [started = keeper->launch(make_call, call, std::move(done), keeper)] { started.cancel(); };
  };

  try {
    co_return co_await from_callback(abandon_on_cancel, launch);
  } catch (const closed_error&) {          // NOLINT(bugprone-empty-catch)
  } catch (const dropped_continuation&) {  // NOLINT(bugprone-empty-catch)
  }
  // The runtime is shutting down, and did not start the call. Clean-up still needs it, and would be waited for anyway.
  co_await with_context(blocking, [&] { return call->make(); });
}

}  // namespace heddle::detail
