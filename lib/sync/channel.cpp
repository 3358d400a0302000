#include <heddle/sync/channel.hpp>

#include <algorithm>
#include <chrono>
#include <new>

namespace heddle {

channel_closed::channel_closed(std::exception_ptr cause)
    : std::runtime_error("heddle: the channel is closed, so the item was not sent"), cause_(std::move(cause)) {}

namespace detail {

namespace {

// Below this, most operations involve a waiter and would take both locks, so the two ends share one.
constexpr std::size_t least_capacity_for_two_locks = 32;

// The end of a chunk takes an operation off its shortest path.
constexpr std::size_t least_chunk_bytes = 128;
constexpr std::size_t most_chunk_bytes = 1024;

// An end lets a batch gather only while the other keeps up a pace that repays it. Each batch that does earns patience,
// counted in glances, with which to sit out a hiccup of the other thread: waiting in the queue costs both their biases.
constexpr std::uint64_t batch_size = 256;
constexpr std::uint64_t least_worthwhile_batch = 8;
constexpr int usual_glances = 2;
constexpr int most_patience = 16;
constexpr std::chrono::nanoseconds between_glances{800};

std::size_t checked_capacity(std::ptrdiff_t capacity, overflow when_full) {
  if (capacity < 0) {
    throw std::invalid_argument(
        "heddle: a channel's capacity cannot be negative: give 0 or more, or heddle::unlimited");
  }
  if (capacity == 0 && when_full != overflow::wait) {
    throw std::invalid_argument("heddle: a channel that drops items needs a buffer: give it a capacity of 1 or more");
  }
  return static_cast<std::size_t>(capacity);
}

}  // namespace

channel_core::channel_core(std::ptrdiff_t most, overflow when_full, std::size_t item_size)
    : capacity(checked_capacity(most, when_full)),
      chunk_places(
          std::max<std::size_t>(1, std::clamp(capacity, least_chunk_bytes / item_size, most_chunk_bytes / item_size))),
      on_overflow(when_full),
      out_lock_(capacity < least_capacity_for_two_locks ? &in.lock : &out.lock) {}

void channel_core::add_chunk(std::size_t item_size, std::size_t header) {
  auto* added = new (::operator new(header + chunk_places * item_size, std::align_val_t{header})) chunk{};
  if (places_ == 0) {
    in.at = out.at = added->next = added;
  } else {
    // A receiver that has used up the senders' chunk, a lap ago, must leave it by the old link.
    out.step(chunk_places);
    added->next = std::exchange(in.at->next, added);
  }
  places_ += chunk_places;
}

void channel_core::free_chunks(std::size_t header) noexcept {
  for (; places_ != 0; places_ -= chunk_places) {
    ::operator delete(std::exchange(in.at, in.at->next), std::align_val_t{header});
  }
}

void channel_core::claim_cache_lines(void* places, std::size_t bytes) const noexcept {
  if (in.thread.load(std::memory_order_relaxed) == out.thread.load(std::memory_order_relaxed)) return;
  for (std::size_t offset = 0; offset < bytes; offset += 64) static_cast<volatile char*>(places)[offset] = 0;
}

void channel_core::let_batch_gather(end& own) noexcept {
  constexpr auto relaxed = std::memory_order_relaxed;
  const end& other = &own == &in ? out : in;
  const void* const self = &this_thread();
  own.thread.store(self, relaxed);
  if (other.thread.load(relaxed) == self) return;

  const std::uint64_t mark = own.passed() - (&own == &in ? capacity : 0);
  const std::uint64_t enough = std::min<std::uint64_t>(batch_size, capacity / 2);
  const std::uint64_t at_first = other.passed() - mark;
  const int patience = own.patience.load(relaxed);
  // One item at a time is a conversation, which any delay slows.
  if (at_first >= enough || (at_first < 2 && patience == 0)) return;

  std::uint64_t ready = at_first;
  for (int glance = 0; glance < usual_glances ? ready < enough : ready == 0 && glance < patience; ++glance) {
    const time_point until = time_point::clock::now() + between_glances;
    while (time_point::clock::now() < until) {
    }
    ready = other.passed() - mark;
  }
  const bool paid = ready >= enough || ready - at_first >= least_worthwhile_batch;
  own.patience.store(paid ? std::min(patience + 2, most_patience) : patience / 2, relaxed);
}

bool channel_core::close(std::exception_ptr why) noexcept {
  wake_list woken;
  const biased_mutex::guard held(in.lock);
  const both_ends also(*this);
  if (std::exchange(closed, true)) return false;
  failure = std::move(why);
  for (wait_queue* queue : {&receivers, &senders}) {
    while (waiter* next = queue->first(woken)) {
      static_cast<channel_wait*>(next)->refuse();
      woken.serve(*next);
    }
  }
  return true;
}

void channel_core::expect_idle() noexcept {
  const biased_mutex::guard held(in.lock);
  const both_ends also(*this);
  receivers.expect_empty("a channel");
  senders.expect_empty("a channel");
}

bool channel_wait::poll_own_end(channel_core::end& own) {
  channel->let_batch_gather(own);
  return poll();
}

bool channel_wait::cancel() noexcept { return leave_queue(); }

bool channel_wait::leave_queue() noexcept {
  const biased_mutex::guard held(&queue() == &channel->receivers ? channel->in.lock : channel->out_lock());
  return withdraw();
}

void channel_wait::throw_unsent() const {
  if (problem->closed) throw channel_closed(problem->failure);
  std::rethrow_exception(problem->failure);
}

}  // namespace detail
}  // namespace heddle
