#include <heddle/dispatchers/runtime.hpp>

#include <heddle/dispatchers/blocking_pool.hpp>
#include <heddle/dispatchers/cpu_pool.hpp>
#include <heddle/dispatchers/event_loop.hpp>
#include <heddle/dispatchers/loop_group.hpp>
#include <heddle/dispatchers/stall_watch.hpp>
#include <heddle/job_tree.hpp>
#include <heddle/owned_scope.hpp>

#include <condition_variable>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <vector>

namespace heddle {

namespace {

bool inside_task() noexcept { return environment::current() != nullptr || event_loop::current() != nullptr; }

/// Runs a loop on the calling thread until a job has ended, whoever else stops it meanwhile.
class loop_stopper final : public job_listener, private runnable {
 public:
  static void run_until_done(event_loop& host, const job& awaited, stall_watch* stalls = nullptr) {
    loop_stopper stopper(host);
    if (!awaited.listen(stopper)) return;
    while (!stopper.ended_) host.run(stalls);
  }

 private:
  explicit loop_stopper(event_loop& host) noexcept : loop_(host) {}
  void job_ended() noexcept override { loop_.post(*this); }
  void run() noexcept override {
    ended_ = true;
    loop_.stop();
  }

  event_loop& loop_;
  bool ended_ = false;
};

class slow_shutdown_warning final : private timer {
 public:
  /// `keeper` has a thread for its timers, so the warning comes in real time, and even if every loop is blocked.
  slow_shutdown_warning(dispatcher& keeper, const job& root, duration patience) noexcept : root_(root) {
    deadline = time_after(keeper.now(), patience);
    if (deadline == never) return;
    try {
      keeper.start_timer(*this);
      keeper_ = &keeper;
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): shutdown matters more than its warning.
    }
  }
  slow_shutdown_warning(const slow_shutdown_warning&) = delete;
  slow_shutdown_warning& operator=(const slow_shutdown_warning&) = delete;
  ~slow_shutdown_warning() {
    if (keeper_ != nullptr) keeper_->stop_timer(*this);
  }

 private:
  void fire() noexcept override { log_warning("heddle: shutdown is held up by these jobs:\n" + describe_jobs(root_)); }

  const job& root_;
  dispatcher* keeper_ = nullptr;
};

}  // namespace

class runtime::parts {
 public:
  parts(const job& root, const runtime_options& options)
      : stalls(root, options.clock != nullptr ? duration::max() : options.stall_warning),
        loops({.loops = options.loops, .start_thread = options.start_thread, .stalls = &stalls}),
        computing({.threads = options.cpu_threads, .start_thread = options.start_thread}),
        calling({.threads = options.blocking_threads, .start_thread = options.start_thread}),
        root_(root),
        clock_(options.clock),
        shutdown_warning_(options.shutdown_warning) {
    add_guest();
  }

  /// Lends a loop to a thread that calls `run`.
  class lease {
   public:
    explicit lease(parts& from) : from_(from) {
      const std::lock_guard held(from.mutex_);
      if (from.stopping_) throw closed_error("heddle: the runtime has shut down, and takes no new work");
      if (from.spare_guests_.empty()) from.add_guest();
      lent = from.spare_guests_.back();
      from.spare_guests_.pop_back();
      ++from.leases_;
    }
    lease(const lease&) = delete;
    lease& operator=(const lease&) = delete;

    ~lease() {
      std::unique_lock held(from_.mutex_);
      // Shutdown runs only the loops that were spare when it began.
      if (from_.stopping_) {
        held.unlock();
        loop_stopper::run_until_done(*lent, from_.root_);
        held.lock();
      } else {
        from_.spare_guests_.push_back(lent);
      }
      if (--from_.leases_ == 0) from_.all_returned_.notify_all();
    }

    event_loop* lent = nullptr;

   private:
    parts& from_;
  };

  void shutdown() {
    const std::lock_guard only_one(shutdown_mutex_);
    std::unique_lock held(mutex_);
    stopping_ = true;
    // Taken, as a copy could fail for want of memory. Nothing is lent from now on.
    std::vector<event_loop*> spare = std::exchange(spare_guests_, {});
    held.unlock();

    root_.cancel();
    {
      std::optional<slow_shutdown_warning> warning;
      if (!root_.done()) {
        warning.emplace(calling, root_, shutdown_warning_);
        run_until_root_ends(std::move(spare));
      }
      held.lock();
      all_returned_.wait(held, [&] { return leases_ == 0; });
      held.unlock();
    }
    for (const auto& guest : guests_) guest->close();
    loops.shutdown();
    computing.shutdown();
    calling.shutdown();
  }

  std::vector<const dispatcher*> dispatchers() {
    std::vector<const dispatcher*> all;
    const std::lock_guard held(mutex_);
    for (const auto& guest : guests_) all.push_back(guest.get());
    for (const event_loop* member : loops.started()) all.push_back(member);
    all.insert(all.end(), {&computing, &calling});
    return all;
  }

 private:
  void add_guest() {
    spare_guests_.reserve(guests_.size() + 1);
    guests_.push_back(std::make_unique<event_loop>("main", clock_));
    spare_guests_.push_back(guests_.back().get());
  }

  // Jobs that were left on these loops have to unwind there. The calling thread can take one, if it is free to.
  void run_until_root_ends(std::vector<event_loop*> spare) {
    event_loop* own = nullptr;
    if (!spare.empty() && !inside_task()) {
      own = spare.back();
      spare.pop_back();
    }
    std::vector<std::jthread> helpers;
    helpers.reserve(spare.size());
    for (event_loop* guest : spare)
      helpers.emplace_back([this, guest] { loop_stopper::run_until_done(*guest, root_); });
    if (own != nullptr) loop_stopper::run_until_done(*own, root_);
  }

  std::vector<std::unique_ptr<event_loop>> guests_;  // The loops of the threads that call `run`.

 public:
  stall_watch stalls;
  loop_group loops;
  cpu_pool computing;
  blocking_pool calling;

 private:
  const job& root_;
  loop_clock* const clock_;
  const duration shutdown_warning_;

  std::mutex shutdown_mutex_;
  std::mutex mutex_;
  std::vector<event_loop*> spare_guests_;
  std::size_t leases_ = 0;
  std::condition_variable all_returned_;
  bool stopping_ = false;
};

runtime::runtime(runtime_options options)
    : environment(std::move(options.on_error)), parts_(std::make_unique<parts>(root(), options)) {}

runtime::~runtime() {
  if (environment::current() == this) stop_program("heddle: a runtime cannot be destroyed by one of its own tasks");
  parts_->shutdown();
}

runtime* runtime::current() noexcept { return dynamic_cast<runtime*>(environment::current()); }

void runtime::run_main(std::function<task<>()> main) {
  if (inside_task()) {
    throw std::logic_error(
        "heddle: run cannot be called inside a task, whose thread it would block: co_await the work instead");
  }
  const parts::lease host(*parts_);
  owned_scope scope(*this, *host.lent);
  task<> body = main();  // Made here, so that a failure to make it reaches the caller.
  const job launched = scope.launch([&] { return std::move(body); });
  try {
    loop_stopper::run_until_done(*host.lent, launched, &parts_->stalls);
  } catch (const std::bad_alloc&) {
    // There was no memory to listen for the job's end, so it has not started. One turn ends it.
    launched.cancel();
    while (!launched.done()) {
      host.lent->stop();
      host.lent->run();
    }
    throw;
  }
}

void runtime::throw_unfinished(const std::exception_ptr& failure) {
  if (failure) std::rethrow_exception(failure);
  throw cancelled_error();
}

void runtime::shutdown() {
  if (inside_task()) {
    throw std::logic_error(
        "heddle: shutdown cannot be called inside a task, whose thread it would block: call root().cancel() instead");
  }
  parts_->shutdown();
}

loop_group& runtime::loops() noexcept { return parts_->loops; }

std::size_t runtime::loop_count() const noexcept { return parts_->loops.size(); }

event_loop& runtime::loop_at(std::size_t index) { return parts_->loops.at(index); }

std::vector<const dispatcher*> runtime::dispatchers() const { return parts_->dispatchers(); }

dispatcher& runtime::dispatcher_for(role kind) {
  if (kind == role::cpu) return parts_->computing;
  if (kind == role::blocking) return parts_->calling;
  return parts_->loops.at(0);
}

}  // namespace heddle
