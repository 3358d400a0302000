#include <heddle/dispatchers/limited.hpp>

#include <mutex>
#include <stdexcept>

namespace heddle {

namespace {

dispatcher_traits traits_of_view(const dispatcher& base) noexcept {
  dispatcher_traits traits = base.traits();
  traits.is_loop = false;
  return traits;
}

}  // namespace

/// The view's queue. While a step may start, this is posted to the base, and runs whichever step is then the oldest.
/// The view's owner may destroy it while its last step has yet to return, so this is freed by whoever leaves last.
class limited::gate final : private runnable {
 public:
  gate(dispatcher& base, std::size_t most) : base_(base), most_(most) {
    if (most == 0) throw std::invalid_argument("heddle: limited(0) would never run anything: give at least 1");
  }

  void post(runnable& step) noexcept {
    const std::lock_guard held(mutex_);
    queue_.push_back(step);
    ask_for_turn();
  }

  bool retract(runnable& step) noexcept {
    const std::lock_guard held(mutex_);
    if (!step.linked()) return false;
    step.unlink();
    return true;
  }

  void disown() noexcept {
    std::unique_lock held(mutex_);
    owned_ = false;
    leave(held);
  }

 private:
  void run() noexcept override {
    std::unique_lock held(mutex_);
    posted_ = false;
    if (runnable* step = queue_.pop_front()) {
      ++running_;
      ask_for_turn();
      held.unlock();
      step->run();
      held.lock();
      --running_;
      ask_for_turn();
    }
    leave(held);
  }

  void ask_for_turn() noexcept {
    if (posted_ || queue_.empty() || running_ == most_) return;
    posted_ = true;
    base_.post(*this);
  }

  void leave(std::unique_lock<std::mutex>& held) noexcept {
    if (owned_ || posted_ || running_ != 0) return;
    held.unlock();
    delete this;
  }

  dispatcher& base_;
  const std::size_t most_;
  std::mutex mutex_;
  intrusive_list<runnable> queue_;
  std::size_t running_ = 0;
  bool posted_ = false;
  bool owned_ = true;
};

limited::limited(dispatcher& base, std::size_t most)
    : dispatcher(base.name() + "/" + std::to_string(most), traits_of_view(base)),
      base_(base),
      gate_(new gate(base, most)) {}

limited::~limited() { gate_->disown(); }

void limited::post(runnable& step) noexcept { gate_->post(step); }

bool limited::retract(runnable& step) noexcept { return gate_->retract(step); }

}  // namespace heddle
