#include <heddle/sync/channel.hpp>

#include <algorithm>
#include <new>

namespace heddle {

channel_closed::channel_closed(std::exception_ptr cause)
    : std::runtime_error("heddle: the channel is closed, so the item was not sent"), cause_(std::move(cause)) {}

namespace detail {

namespace {

// Below this, most operations involve a waiter and would take both locks, so the two ends share one.
constexpr std::size_t least_capacity_for_two_locks = 32;

// A chunk is linked under the locks, so none is large.
constexpr std::size_t first_chunk_bytes = 256;
constexpr std::size_t most_chunk_bytes = std::size_t{16} * 1024;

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

/// One allocation of cells, which follow it.
struct channel_core::chunk {
  chunk* older;
};

channel_core::channel_core(std::ptrdiff_t most, overflow when_full)
    : capacity(checked_capacity(most, when_full)),
      on_overflow(when_full),
      out_lock_(capacity < least_capacity_for_two_locks ? &in.lock : &out.lock) {}

void channel_core::add_cells(std::size_t cell_size, std::size_t alignment) {
  const std::size_t bytes = std::clamp(cells_ * cell_size, first_chunk_bytes, most_chunk_bytes);
  const std::size_t count = std::clamp<std::size_t>(bytes / cell_size, 1, capacity - cells_);
  auto* memory = static_cast<std::byte*>(::operator new(alignment + count * cell_size, std::align_val_t{alignment}));
  chunks_ = new (memory) chunk{chunks_};

  // The ring is full, so the new cells go between the newest item and the oldest.
  const auto place = [&](std::size_t index) { return memory + alignment + index * cell_size; };
  cell* const last = new (place(count - 1)) cell{};
  cell* first = last;
  for (std::size_t index = count - 1; index-- != 0;) first = new (place(index)) cell{first};
  if (cells_ == 0) {
    in.last = last;
  } else {
    last->next = in.last->next;
  }
  in.last->next = first;
  out.last = last;
  cells_ += count;
}

void channel_core::free_cells(std::size_t alignment) noexcept {
  while (chunks_ != nullptr) ::operator delete(std::exchange(chunks_, chunks_->older), std::align_val_t{alignment});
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

void channel_wait::start() {
  {
    wake_list woken;
    const auto held = hold(channel->in.lock);
    const channel_core::both_ends also(*channel);
    if (!attempt(woken)) return queue().push(*this);
  }
  complete();
}

bool channel_wait::cancel() noexcept { return leave_queue(); }

bool channel_wait::leave_queue() noexcept {
  const biased_mutex::guard held(&queue() == &channel->receivers ? channel->in.lock : channel->out_lock());
  return withdraw();
}

void channel_wait::throw_unsent() const {
  if (refused) throw channel_closed(failure);
  std::rethrow_exception(failure);
}

}  // namespace detail
}  // namespace heddle
