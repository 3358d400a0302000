#pragma once

// What `send` and `receive` give, and the waits that those turn into when the buffer cannot serve them at once.

#include <heddle/quick_operation.hpp>
#include <heddle/sync/detail/channel_state.hpp>
#include <heddle/sync/detail/outgoing.hpp>

#include <exception>
#include <optional>
#include <utility>

namespace heddle::detail {

/// Has heddle make an operation through a `sending_call`, unless there is nothing to borrow.
template <bool Borrows>
struct made_while_marked {};
template <>
struct made_while_marked<true> {
  using made_by = sending_call;
};

template <class T>
struct [[nodiscard("a send does nothing until it is awaited: write co_await before it")]] sending
    : made_while_marked<!sent_by_copy<T>> {
  using wait = send_wait<T>;
  using early_result = bool;

  template <class... Item>
  explicit sending(channel_state<T>& channel, Item&&... sent) : to(&channel), item(std::forward<Item>(sent)...) {}

  [[gnu::always_inline]] void try_at_once(lock_taker hold, bool& sent) {
    const auto held = hold(to->in.lock);
    if (to->in.within_limit()) [[likely]] {
      to->push(item.get());
      sent = true;
    }
  }

  channel_state<T>* to;
  outgoing<T> item;
};

template <class T>
struct [[nodiscard("a receive does nothing until it is awaited: write co_await before it")]] receiving {
  using wait = receive_wait<T>;
  using early_result = std::optional<T>;

  [[gnu::always_inline]] void try_at_once(lock_taker hold, std::optional<T>& item) const {
    const auto held = hold(from->out_lock());
    if (from->out.within_limit()) [[likely]] {
      from->pop(item);
    }
  }

  channel_state<T>* from;
};

template <class T>
class send_wait final : public channel_wait {
 public:
  [[gnu::always_inline]] explicit send_wait(sending<T>&& sent) : channel_wait(*sent.to), item(std::move(sent.item)) {}

  [[gnu::noinline]] void start() { finish_or_join_queue(*this, channel->in); }

  void result() const {
    if (problem) [[unlikely]] {
      throw_unsent();
    }
  }

  bool poll() override { return conclude(state().try_offer(item.get())); }
  [[gnu::always_inline]] bool attempt(wake_list& woken) override {
    return conclude(state().offer(item.get(), evicted_, woken));
  }
  [[nodiscard]] wait_queue& queue() const noexcept override { return channel->senders; }
  [[nodiscard]] const char* what() const noexcept override { return "room in a channel"; }

  outgoing<T> item;

 private:
  [[nodiscard]] channel_state<T>& state() const noexcept { return static_cast<channel_state<T>&>(*channel); }

  std::optional<T> evicted_;
};

template <class T>
class receive_wait final : public channel_wait {
 public:
  [[gnu::always_inline]] explicit receive_wait(receiving<T> asked) noexcept : channel_wait(*asked.from) {}

  [[gnu::noinline]] void start() { finish_or_join_queue(*this, channel->out); }

  std::optional<T> result() {
    if (!problem) [[likely]] {
      return std::optional<T>(std::in_place, std::move(*item));
    }
    if (problem->failure) std::rethrow_exception(problem->failure);
    return std::nullopt;
  }

  bool poll() override { return conclude(state().try_take(item)); }
  [[gnu::always_inline]] bool attempt(wake_list& woken) override { return conclude(state().take(item, woken)); }
  [[nodiscard]] wait_queue& queue() const noexcept override { return channel->receivers; }
  [[nodiscard]] const char* what() const noexcept override { return "an item from a channel"; }

  std::optional<T> item;

 private:
  [[nodiscard]] channel_state<T>& state() const noexcept { return static_cast<channel_state<T>&>(*channel); }
};

}  // namespace heddle::detail
