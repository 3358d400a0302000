#include <heddle/dispatchers/runtime.hpp>

#include <heddle/dispatchers/event_loop.hpp>
#include <heddle/job_tree.hpp>
#include <heddle/owned_scope.hpp>

#include <mutex>
#include <stdexcept>
#include <thread>
#include <vector>

namespace heddle {

namespace {

void refuse_inside_task(const char* message) {
  if (environment::current() != nullptr || event_loop::current() != nullptr) throw std::logic_error(message);
}

/// Runs a loop on the calling thread until a job has ended.
class loop_stopper final : public job_listener {
 public:
  static void run_until_done(event_loop& host, const job& awaited) {
    loop_stopper stopper(host);
    if (awaited.listen(stopper)) host.run();
  }

 private:
  explicit loop_stopper(event_loop& host) noexcept : loop_(host) {}
  void job_ended() noexcept override { loop_.stop(); }

  event_loop& loop_;
};

/// A loop with a thread of its own.
class loop_thread {
 public:
  explicit loop_thread(std::size_t index)
      : loop("heddle-loop-" + std::to_string(index)), thread_([this] {
          set_thread_name(loop.name());
          loop.run();
        }) {}
  loop_thread(const loop_thread&) = delete;
  loop_thread& operator=(const loop_thread&) = delete;
  ~loop_thread() {
    loop.stop();
    thread_.join();
  }

  event_loop loop;

 private:
  std::thread thread_;
};

class slow_shutdown_warning final : public timer {
 public:
  explicit slow_shutdown_warning(const job& root) noexcept : root_(root) {}
  void fire() noexcept override { log_warning("heddle: shutdown is held up by these jobs:\n" + describe_jobs(root_)); }

 private:
  const job& root_;
};

}  // namespace

class runtime::parts {
 public:
  explicit parts(runtime_options given)
      : options(std::move(given)), loops(options.loops != 0 ? options.loops : std::thread::hardware_concurrency()) {}

  const runtime_options options;
  event_loop main_loop{"main", options.clock};
  std::mutex main_mutex;  // Held by whoever runs `main_loop`.
  std::mutex mutex;
  std::vector<std::unique_ptr<loop_thread>> loops;
  bool stopped = false;
};

runtime::runtime(runtime_options options)
    : environment(options.on_error), parts_(std::make_unique<parts>(std::move(options))) {}

runtime::~runtime() {
  if (environment::current() == this) stop_program("heddle: a runtime cannot be destroyed by one of its own tasks");
  shutdown();
}

runtime* runtime::current() noexcept { return dynamic_cast<runtime*>(environment::current()); }

void runtime::run_main(std::function<task<>()> main) {
  refuse_inside_task(
      "heddle: run cannot be called inside a task, whose thread it would block: co_await the work instead");
  const std::lock_guard held(parts_->main_mutex);
  owned_scope scope(*this, parts_->main_loop);
  loop_stopper::run_until_done(parts_->main_loop, scope.launch(std::move(main)));
}

void runtime::throw_unfinished(const std::exception_ptr& failure) {
  if (failure) std::rethrow_exception(failure);
  throw cancelled_error();
}

void runtime::shutdown() {
  root().cancel();
  const std::lock_guard held(parts_->main_mutex);
  if (!root().done()) {
    event_loop& host = parts_->main_loop;
    slow_shutdown_warning warning(root());
    warning.deadline = time_after(host.now(), parts_->options.shutdown_warning);
    host.start_timer(warning);
    loop_stopper::run_until_done(host, root());
    host.stop_timer(warning);
  }
  const std::lock_guard loops_held(parts_->mutex);
  parts_->stopped = true;
  for (auto& member : parts_->loops) member.reset();
}

std::size_t runtime::loop_count() const noexcept { return parts_->loops.size(); }

event_loop& runtime::loop_at(std::size_t index) {
  const std::lock_guard held(parts_->mutex);
  if (parts_->stopped) throw closed_error("heddle: the runtime has shut down, and takes no new work");
  std::unique_ptr<loop_thread>& slot = parts_->loops.at(index);
  if (!slot) slot = std::make_unique<loop_thread>(index);
  return slot->loop;
}

dispatcher& runtime::dispatcher_for(role kind) { return loop_at(static_cast<std::size_t>(kind) % loop_count()); }

}  // namespace heddle
