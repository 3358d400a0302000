#pragma once

#include <heddle/sync/detail/channel_core.hpp>

#include <exception>
#include <memory>
#include <optional>
#include <utility>

namespace heddle::detail {

template <class T>
class send_wait;
template <class T>
class receive_wait;

/// A channel's items, and how they pass from senders to receivers.
template <class T>
class channel_state final : public channel_core {
 public:
  channel_state(std::ptrdiff_t most, overflow when_full) : channel_core(most, when_full, sizeof(T)) {}
  channel_state(const channel_state&) = delete;
  channel_state& operator=(const channel_state&) = delete;
  ~channel_state() {
    expect_idle();
    for (; buffered() != 0; ++out.count) {
      out.step(chunk_places);
      std::destroy_at(place(out, out.passed()));
    }
    free_chunks(header);
  }

  /// With `in.lock`, and a free place in its chunk.
  void push(T& item) {
    const std::uint64_t before = in.passed();
    std::construct_at(place(in, before), std::move(item));
    in.count.store(before + 1, std::memory_order_release);
  }

  /// With `out_lock()`, and an item in its chunk.
  void pop(std::optional<T>& into) {
    const std::uint64_t before = out.passed();
    T* source = place(out, before);
    into.emplace(std::move(*source));
    std::destroy_at(source);
    out.count.store(before + 1, std::memory_order_release);
  }

  /// With both locks: sends `item` unless that has to wait.
  /// An item that makes way is left in `evicted`, since its destructor may do anything, and so must not run here.
  [[gnu::always_inline]] transfer offer(T& item, std::optional<T>& evicted, wake_list& woken) {
    if (closed) return transfer::closed;
    if (waiter* receiver = receivers.first(woken)) {
      try {
        static_cast<receive_wait<T>*>(receiver)->item.emplace(std::move(item));
      } catch (...) {
        receiver->keep_waiting();
        throw;
      }
      woken.serve(*receiver);
      return transfer::done;
    }
    if (buffered() == capacity) {
      if (on_overflow == overflow::wait) return transfer::blocked;
      if (on_overflow == overflow::drop_oldest) step_and_pop(evicted);
      ++dropped;
      if (on_overflow == overflow::drop_newest) return transfer::done;
    } else if (needs_chunk(out.passed())) [[unlikely]] {
      add_chunk(sizeof(T), header);
    }
    step_and_push(item);
    return transfer::done;
  }

  /// With both locks: takes the next item, if there is one.
  [[gnu::always_inline]] transfer take(std::optional<T>& into, wake_list& woken) {
    if (buffered() != 0) {
      step_and_pop(into);
      serve_sender(woken, [&](T& item) { step_and_push(item); });
      return transfer::done;
    }
    if (serve_sender(woken, [&](T& item) { into.emplace(std::move(item)); })) return transfer::done;
    return closed ? transfer::closed : transfer::blocked;
  }

  /// As `offer` and `take`, from no lock, with as few as will do.
  transfer try_offer(T& item) {
    std::optional<T> evicted;
    wake_list woken;
    const biased_mutex::guard held(in.lock);
    if (in.within_limit() || find_room()) {
      push(item);
      return transfer::done;
    }
    if (send_has_to_wait()) return transfer::blocked;
    const both_ends also(*this);
    return offer(item, evicted, woken);
  }

  transfer try_take(std::optional<T>& into) {
    if (const biased_mutex::guard held(out_lock()); out.within_limit() || raise_out_limit()) {
      pop(into);
      return transfer::done;
    } else if (receive_has_to_wait()) {
      return transfer::blocked;
    }
    wake_list woken;
    const biased_mutex::guard held(in.lock);
    const both_ends also(*this);
    return take(into, woken);
  }

 private:
  static constexpr std::size_t header = std::max(sizeof(chunk), alignof(T));

  static T* place(const end& of, std::uint64_t count) noexcept {
    return reinterpret_cast<T*>(reinterpret_cast<std::byte*>(of.at) + header) + (count - of.at_start);
  }

  bool find_room() noexcept {
    if (!raise_in_limit()) return false;
    if (has_two_locks()) claim_cache_lines(place(in, in.passed()), (in.limit - in.passed()) * sizeof(T));
    return true;
  }

  void step_and_push(T& item) {
    in.step(chunk_places);
    push(item);
  }

  void step_and_pop(std::optional<T>& into) {
    out.step(chunk_places);
    pop(into);
  }

  /// Gives the first waiting sender's item to `accept`. A sender whose item will not move gets that exception.
  template <class Accept>
  bool serve_sender(wake_list& woken, Accept accept) noexcept {
    while (waiter* first = senders.first(woken)) {
      auto& sender = static_cast<send_wait<T>&>(*first);
      woken.serve(sender);
      try {
        accept(sender.item.get());
        return true;
      } catch (...) {
        sender.problem = channel_wait::mishap{false, std::current_exception()};
      }
    }
    return false;
  }
};

}  // namespace heddle::detail
