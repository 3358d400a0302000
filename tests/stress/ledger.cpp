#include "ledger.hpp"

namespace stress {

namespace {

// The standard library counts an exception's owners where the race detector cannot see it. This stands in for that.
std::atomic<int> exception_owners;

struct planted : std::exception {
  explicit planted(ledger::count& receipts) noexcept : heard(&receipts) {}
  planted(const planted&) = default;
  ~planted() override { --exception_owners; }

  ledger::count* heard;
};

}  // namespace

void ledger::fail() { throw planted(heard_.at(static_cast<std::size_t>(thrown_.add(1)))); }

bool ledger::hear(const std::exception_ptr& error) noexcept {
  try {
    std::rethrow_exception(error);
  } catch (const planted& failure) {
    failure.heard->add(1);
    ++exception_owners;
  } catch (const heddle::timeout_error&) {    // NOLINT(bugprone-empty-catch)
  } catch (const heddle::cancelled_error&) {  // NOLINT(bugprone-empty-catch)
  } catch (...) {
    return false;
  }
  return true;
}

std::string ledger::audit() {
  for (auto& channel : channels) {
    while (const std::optional<item> left = channel.try_receive()) in_transit.add(-left->value);
  }
  for (guarded& lock : locks) expect(lock.mutex.try_lock().has_value(), "no lock is leaked");
  for (long failure = 0; failure < thrown_.get(); ++failure) {
    expect(heard_[static_cast<std::size_t>(failure)].get() != 0, "no failure is lost");
  }
  expect(frames.get() == 0, "every frame is destroyed once");
  expect(items.get() == 0, "every item is destroyed once");
  expect(in_transit.get() == 0, "every item that was sent is received once");
  expect(results_owed.get() == 0, "every result that was produced is delivered");
  expect(cleanups_owed.get() == 0, "every clean-up runs");
  const char* rule = broken_;
  return rule != nullptr ? rule : "";
}

}  // namespace stress
