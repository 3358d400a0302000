#include <heddle/observe/loop_recorder.hpp>

#include <heddle/code_location.hpp>
#include <heddle/dispatchers/loop_observer.hpp>
#include <heddle/step_observer.hpp>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <unordered_map>

namespace heddle::observe {

namespace {

constexpr std::size_t most_frames = 1000;

event_loop& running_loop() {
  if (event_loop::current() == nullptr || current_dispatcher() == nullptr) {
    throw std::logic_error("heddle: only an event loop can be recorded: make the recorder in a task on one");
  }
  return *event_loop::current();
}

}  // namespace

class loop_recorder::camera final : loop_observer, step_observer {
 public:
  explicit camera(std::string title) : host(running_loop()), started_(host.now()) {
    result.title = std::move(title);
    own_label_ = current_task_name().empty() ? "main" : current_task_name();
    run(add_entry(own_label_));
    if (loop_observer* other = host.set_observer(this)) {
      host.set_observer(other);
      throw std::logic_error("heddle: this loop is already being recorded: end one recording before the next");
    }
    observe_this_thread();
  }
  camera(const camera&) = delete;
  camera& operator=(const camera&) = delete;
  ~camera() {
    leave_this_thread();
    host.set_observer(nullptr);
  }

  void print(std::string line) {
    record([&] {
      if (now_.running && result.entries[*now_.running].first_line.empty())
        result.entries[*now_.running].first_line = line;
      result.output.push_back(std::move(line));
      ++now_.printed;
      shoot(loop_action::prints, now_.running);
    });
  }

  event_loop& host;
  loop_recording result;

 private:
  void phase_began(loop_phase phase) noexcept override {
    end_step();
    if (phase == loop_phase::timers) ++now_.turn;
    now_.phase = phase;
    // A timer that only wakes a task is followed by no step.
    now_.running.reset();
  }

  void went_idle() noexcept override {
    end_step();
    record([&] {
      // The wheel may wake the loop on the way to a distant timer.
      if (result.frames.back().action != loop_action::waits) shoot(loop_action::waits, {});
    });
  }

  void queued(const void* key, loop_phase queue, time_point deadline) noexcept override {
    record([&] {
      constexpr std::array kinds{"timer", "pending", "poll", "immediate", "close", "next tick", "microtask"};
      const auto kind = static_cast<std::size_t>(queue);
      const std::size_t entry = add_entry(kinds[kind] + (" " + std::to_string(++made_[kind])));
      waiting_[key] = entry;
      if (queue == loop_phase::timers) {
        result.entries[entry].delay = std::chrono::round<std::chrono::milliseconds>(deadline - host.now());
        deadlines_[entry] = deadline;
        const auto is_later = [&](std::size_t other) { return deadlines_[other] > deadline; };
        now_.timers.insert(std::find_if(now_.timers.begin(), now_.timers.end(), is_later), entry);
      }
      if (queue == loop_phase::next_tick) now_.next_ticks.push_back(entry);
      if (queue == loop_phase::microtask) now_.microtasks.push_back(entry);
      if (queue == loop_phase::check) now_.immediates.push_back(entry);
      shoot(loop_action::queues, entry);
    });
  }

  void dequeued(const void* key, bool runs) noexcept override {
    if (runs) end_step();
    record([&] {
      const auto known = waiting_.extract(key);
      if (!known) return;
      for (auto* queue : {&now_.timers, &now_.next_ticks, &now_.microtasks, &now_.immediates}) {
        std::erase(*queue, known.mapped());
      }
      runs ? run(known.mapped()) : shoot(loop_action::withdraws, known.mapped());
    });
  }

  // A step inside another, such as the one in which `set_timeout` queues its callback, is shown as part of it.
  void step_began(const step_info& step) noexcept override {
    if (step.nested || depth_++ != 0) return;
    end_step();
    in_step_ = true;
    if (now_.running) return;
    record([&] {
      std::string label(step.job == own_job_ ? own_label_ : current_task_name());
      run(add_entry(label.empty() ? job_title(step.origin, *step.callable, step.stack) : std::move(label)));
    });
  }

  void step_ended(const step_info& step) noexcept override {
    if (!step.nested && depth_ != 0 && --depth_ == 0) end_step();
  }

  // The step that made the recorder began unobserved, so its end only shows in whatever the loop does next.
  void end_step() noexcept {
    if (!std::exchange(in_step_, false)) return;
    record([&] { shoot(loop_action::returns, std::exchange(now_.running, std::nullopt)); });
  }

  template <class Change>
  void record(Change change) noexcept {
    if (result.frames.size() == most_frames) result.complete = false;
    try {
      if (result.complete) change();
    } catch (const std::bad_alloc&) {
      result.complete = false;
    }
  }

  std::size_t add_entry(std::string label) {
    result.entries.push_back({std::move(label)});
    return result.entries.size() - 1;
  }

  void run(std::size_t entry) {
    now_.running = entry;
    shoot(loop_action::runs, entry);
  }

  void shoot(loop_action action, std::optional<std::size_t> subject) {
    now_.action = action;
    now_.subject = subject;
    now_.time = host.now() - started_;
    result.frames.push_back(now_);
  }

  const time_point started_;
  const std::uintptr_t own_job_ = job_in_step();
  std::string own_label_;
  loop_frame now_;
  bool in_step_ = true;
  std::size_t depth_ = 0;
  std::array<std::size_t, 7> made_{};
  std::unordered_map<const void*, std::size_t> waiting_;
  std::unordered_map<std::size_t, time_point> deadlines_;
};

loop_recorder::loop_recorder(std::string title) : camera_(std::make_unique<camera>(std::move(title))) {}

loop_recorder::~loop_recorder() = default;

void loop_recorder::print(std::string line) {
  if (event_loop::current() != &camera_->host) {
    throw std::logic_error("heddle: a recorder can only print on its own loop: go back to that first");
  }
  camera_->print(std::move(line));
}

const loop_recording& loop_recorder::recording() const noexcept { return camera_->result; }

}  // namespace heddle::observe
