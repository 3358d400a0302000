// Recording a trace. Each thread fills a chunk of its own, and takes the one lock only to get the next.

#include "trace_buffer.hpp"

#include <heddle/bridge/request_scope.hpp>
#include <heddle/dispatcher.hpp>
#include <heddle/observe/trace.hpp>

#include <algorithm>
#include <deque>
#include <mutex>

namespace heddle::observe {

using namespace detail;

namespace {

// Apart from its owner, which has a destructor and so costs a check at each use.
constinit thread_local trace_chunk* own_chunk = nullptr;
constinit thread_local bool thread_is_exiting = false;

struct chunk_owner {
  chunk_owner() = default;
  chunk_owner(const chunk_owner&) = delete;
  chunk_owner& operator=(const chunk_owner&) = delete;
  ~chunk_owner() {
    own_chunk = nullptr;
    thread_is_exiting = true;
  }

  std::shared_ptr<trace_chunk> chunk;
};

class trace_buffer final : public step_observer {
 public:
  /// Never destroyed, as `observe_all_threads` demands.
  static trace_buffer& instance() {
    static auto* const only = new trace_buffer;
    return *only;
  }

  void start(std::size_t bytes) {
    const std::lock_guard held(mutex_);
    keep_newest(0);
    most_chunks_ = std::max<std::size_t>(2, bytes / sizeof(trace_chunk));
    started_ = time_point::clock::now();
    stopped_ = never;
    wrapped_ = false;
    observe_all_threads(this);
  }

  void stop() noexcept {
    const std::lock_guard held(mutex_);
    if (stopped_ != never) return;
    observe_all_threads(nullptr);
    stopped_ = time_point::clock::now();
  }

  bool recording() noexcept {
    const std::lock_guard held(mutex_);
    return stopped_ == never;
  }

  raw_trace share() {
    const std::lock_guard held(mutex_);
    return {{chunks_.begin(), chunks_.end()}, started_, stopped_, wrapped_};
  }

  void step_began(const step_info& step) noexcept override {
    trace_chunk* chunk = chunk_with_room();
    if (chunk == nullptr) return;
    const request_info* request = current_request();
    step_beginning& details = chunk->beginnings[chunk->beginnings_used];
    details.step = step;
    details.request = request != nullptr ? request->trace.span_id : 0;
    details.name.set(current_task_name());
    details.request_id.set(request != nullptr ? request->id : std::string_view());
    append(*chunk, {time_point::clock::now(), step.job, {}, trace_event::began, chunk->beginnings_used++});
  }

  void step_ended(const step_info& step) noexcept override { note(trace_event::ended, step.job, step.origin); }
  void job_ready(std::uintptr_t job) noexcept override { note(trace_event::ready, job, {}); }

 private:
  trace_buffer() = default;
  ~trace_buffer() = default;

  void note(trace_event::kind what, std::uintptr_t job, std::source_location origin) noexcept {
    if (trace_chunk* chunk = chunk_with_room()) append(*chunk, {time_point::clock::now(), job, origin, what, 0});
  }

  static void append(trace_chunk& chunk, const trace_event& event) noexcept {
    const std::size_t size = chunk.size.load(std::memory_order_relaxed);
    chunk.events[size] = event;
    chunk.size.store(size + 1, std::memory_order_release);
  }

  /// Null if there is no memory, and the event is lost.
  trace_chunk* chunk_with_room() noexcept {
    trace_chunk* chunk = own_chunk;
    if (chunk != nullptr && chunk->size.load(std::memory_order_relaxed) < chunk->events.size() &&
        chunk->beginnings_used < chunk->beginnings.size() && !chunk->dropped.load(std::memory_order_relaxed))
        [[likely]] {
      return chunk;
    }
    try {
      return thread_is_exiting ? nullptr : next_chunk();
    } catch (const std::bad_alloc&) {
      return nullptr;
    }
  }

  trace_chunk* next_chunk() {
    static constinit std::atomic<std::size_t> threads{0};
    static thread_local chunk_owner owner;
    auto fresh = std::make_shared<trace_chunk>();
    fresh->thread = owner.chunk ? owner.chunk->thread : threads++;
    fresh->thread_name = owner.chunk ? owner.chunk->thread_name : thread_name();
    {
      const std::lock_guard held(mutex_);
      wrapped_ = wrapped_ || chunks_.size() >= most_chunks_;
      keep_newest(most_chunks_ - 1);
      chunks_.push_back(fresh);
    }
    owner.chunk = std::move(fresh);
    return own_chunk = owner.chunk.get();
  }

  void keep_newest(std::size_t count) noexcept {
    for (; chunks_.size() > count; chunks_.pop_front()) chunks_.front()->dropped = true;
  }

  std::mutex mutex_;
  std::deque<std::shared_ptr<trace_chunk>> chunks_;
  std::size_t most_chunks_ = 0;
  time_point started_;
  time_point stopped_;
  bool wrapped_ = false;
};

}  // namespace

void start_trace(std::size_t bytes) { trace_buffer::instance().start(bytes); }

void stop_trace() noexcept { trace_buffer::instance().stop(); }

bool tracing() noexcept { return trace_buffer::instance().recording(); }

raw_trace detail::share_trace() { return trace_buffer::instance().share(); }

}  // namespace heddle::observe
