#pragma once

#include <heddle/sync/detail/channel_core.hpp>
#include <heddle/sync/detail/outgoing.hpp>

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
  using channel_core::channel_core;
  channel_state(const channel_state&) = delete;
  channel_state& operator=(const channel_state&) = delete;
  ~channel_state() {
    expect_idle();
    for (std::size_t left = buffered(); left != 0; --left) {
      out.last = out.last->next;
      std::destroy_at(item_in(out.last));
    }
    free_cells(alignof(item_cell));
  }

  /// With `in.lock`, and a free cell.
  void push(T& item) {
    const std::uint64_t before = in.passed();
    cell* target = in.last->next;
    std::construct_at(item_in(target), std::move(item));
    in.advance(target, before);
  }

  /// With `out_lock()`, and an item buffered.
  void pop(std::optional<T>& into) {
    const std::uint64_t before = out.passed();
    cell* source = out.last->next;
    into.emplace(std::move(*item_in(source)));
    std::destroy_at(item_in(source));
    out.advance(source, before);
  }

  /// With both locks, on an open channel: sends `item` unless that has to wait.
  /// An item that makes way is left in `evicted`, since its destructor may do anything, and so must not run here.
  bool offer(T& item, std::optional<T>& evicted, wake_list& woken) {
    if (waiter* receiver = receivers.first(woken)) {
      try {
        static_cast<receive_wait<T>*>(receiver)->item.emplace(std::move(item));
      } catch (...) {
        receiver->keep_waiting();
        throw;
      }
      woken.serve(*receiver);
      return true;
    }
    if (buffered() == capacity) {
      if (on_overflow == overflow::wait) return false;
      if (on_overflow == overflow::drop_oldest) pop(evicted);
      ++dropped;
      if (on_overflow == overflow::drop_newest) return true;
    } else if (needs_cells()) [[unlikely]] {
      add_cells(sizeof(item_cell), alignof(item_cell));
    }
    push(item);
    return true;
  }

  /// With both locks: takes the next item, if there is one.
  bool take(std::optional<T>& into, wake_list& woken) {
    if (buffered() == 0) return serve_sender(woken, [&](T& item) { into.emplace(std::move(item)); });
    pop(into);
    serve_sender(woken, [&](T& item) { push(item); });
    return true;
  }

 private:
  struct item_cell : cell {
    ~item_cell() = delete;
    union {
      T item;
    };
  };

  static T* item_in(cell* place) noexcept { return std::addressof(static_cast<item_cell*>(place)->item); }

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
        sender.failure = std::current_exception();
      }
    }
    return false;
  }
};

/// Out of line, to keep a coroutine's own code small.
template <class Operation, class Hold>
[[gnu::noinline]] bool attempt_with_locks(Operation& operation, Hold take) {
  wake_list woken;
  const auto held = take(operation.channel->in.lock);
  const channel_core::both_ends also(*operation.channel);
  return operation.attempt(woken);
}

/// Has heddle make an operation through a `sending_call`, unless there is nothing to borrow.
template <bool Borrows>
struct made_while_marked {};
template <>
struct made_while_marked<true> {
  using made_by = sending_call;
};

template <class T>
class [[nodiscard("a send does nothing until it is awaited: write co_await before it")]] send_wait final
    : public channel_wait,
      public made_while_marked<!sent_by_copy<T>> {
 public:
  template <class... Item>
  explicit send_wait(channel_state<T>& to, Item&&... sent) : channel_wait(to), item(std::forward<Item>(sent)...) {}

  bool try_now() {
    return finish_now([this](biased_mutex& lock) { return hold(lock); });
  }
  bool poll() override {
    return finish_now([](biased_mutex& lock) { return biased_mutex::guard(lock); });
  }

  bool attempt(wake_list& woken) override {
    if (!state().closed) return state().offer(item.get(), evicted_, woken);
    refuse();
    return true;
  }

  void result() const {
    if (refused || failure) [[unlikely]] {
      throw_unsent();
    }
  }

  [[nodiscard]] wait_queue& queue() const noexcept override { return channel->senders; }
  [[nodiscard]] const char* what() const noexcept override { return "room in a channel"; }

  outgoing<T> item;

 private:
  [[nodiscard]] channel_state<T>& state() const noexcept { return static_cast<channel_state<T>&>(*channel); }

  template <class Hold>
  bool finish_now(Hold take) {
    {
      const auto held = take(state().in.lock);
      if (state().can_push()) [[likely]] {
        state().push(item.get());
        return true;
      }
      if (state().send_has_to_wait()) return false;
    }
    return attempt_with_locks(*this, take);
  }

  std::optional<T> evicted_;
};

template <class T>
class [[nodiscard("a receive does nothing until it is awaited: write co_await before it")]] receive_wait final
    : public channel_wait {
 public:
  explicit receive_wait(channel_state<T>& from) noexcept : channel_wait(from) {}

  bool try_now() {
    return finish_now([this](biased_mutex& lock) { return hold(lock); });
  }
  bool poll() override {
    return finish_now([](biased_mutex& lock) { return biased_mutex::guard(lock); });
  }

  bool attempt(wake_list& woken) override {
    if (state().take(item, woken)) return true;
    if (state().closed) refuse();
    return refused;
  }

  std::optional<T> result() {
    if (!refused) [[likely]] {
      return std::optional<T>(std::in_place, std::move(*item));
    }
    if (failure) std::rethrow_exception(failure);
    return std::nullopt;
  }

  [[nodiscard]] wait_queue& queue() const noexcept override { return channel->receivers; }
  [[nodiscard]] const char* what() const noexcept override { return "an item from a channel"; }

  std::optional<T> item;

 private:
  [[nodiscard]] channel_state<T>& state() const noexcept { return static_cast<channel_state<T>&>(*channel); }

  template <class Hold>
  bool finish_now(Hold take) {
    {
      const auto held = take(state().out_lock());
      if (state().can_pop()) [[likely]] {
        state().pop(item);
        return true;
      }
      if (state().receive_has_to_wait()) return false;
    }
    return attempt_with_locks(*this, take);
  }
};

}  // namespace heddle::detail
