#pragma once

#include <heddle/callback.hpp>
#include <heddle/task.hpp>

#include <concepts>
#include <cstddef>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

namespace heddle {
namespace detail {

/// What a C callback finds through its `void*`.
struct c_receiver : pooled {
  c_receiver() = default;
  c_receiver(const c_receiver&) = delete;
  c_receiver& operator=(const c_receiver&) = delete;
  virtual ~c_receiver() = default;
};

/// The `void*` of one wait. It is a number that is looked up, not an address, so a second or late call finds nothing.
class c_ticket {
 public:
  c_ticket() = default;
  c_ticket(const c_ticket&) = delete;
  c_ticket& operator=(const c_ticket&) = delete;
  ~c_ticket() { revoke(); }

  void* issue(std::unique_ptr<c_receiver> receiver);
  void revoke() noexcept { redeem(std::exchange(number_, nullptr)); }

  /// Gives the receiver to the first caller, and null to all others.
  static std::unique_ptr<c_receiver> redeem(void* number) noexcept;

 private:
  void* number_ = nullptr;
};

/// Keeps a callback's arguments as they are: nothing, one value, or a tuple.
struct keep_arguments {
  template <class... Args>
  auto operator()(Args... args) const {
    static_assert((!std::is_pointer_v<Args> && ...),
                  "heddle: this callback is given a pointer that may not outlive it: pass from_c_callback a second "
                  "function, which copies what you need");
    if constexpr (sizeof...(Args) == 1) {
      return (args, ...);
    } else if constexpr (sizeof...(Args) > 1) {
      return std::tuple<Args...>(args...);
    }
  }
};

template <class Signature, class Convert>
struct c_binding;

template <class... Params, class Convert>
struct c_binding<void(Params...), Convert> final : c_receiver {
  static_assert((std::is_same_v<Params, void*> || ...), "heddle: this callback has no void* parameter for user data");

  static constexpr std::size_t user_data = [] {
    std::size_t index = 0;
    std::size_t last = 0;
    ((last = std::is_same_v<Params, void*> ? index : last, ++index), ...);
    return last;
  }();

  template <std::size_t... I>
  static auto convert_others(Convert& with, const std::tuple<Params...>& all, std::index_sequence<I...> /*indices*/) {
    return with(std::get<(I < user_data ? I : I + 1)>(all)...);
  }
  using others = std::make_index_sequence<sizeof...(Params) - 1>;
  using result = decltype(convert_others(std::declval<Convert&>(), std::declval<std::tuple<Params...>>(), others{}));

  c_binding(continuation<result> waiting, Convert with) : done(std::move(waiting)), convert(std::move(with)) {}

  static void callback(Params... params) noexcept {
    const std::tuple<Params...> all(params...);
    const std::unique_ptr<c_receiver> receiver = c_ticket::redeem(std::get<user_data>(all));
    if (!receiver) return;
    auto& self = static_cast<c_binding&>(*receiver);
    try {
      if constexpr (std::is_void_v<result>) {
        convert_others(self.convert, all, others{});
        self.done.resume();
      } else {
        self.done.resume(convert_others(self.convert, all, others{}));
      }
    } catch (...) {
      self.done.fail(std::current_exception());
    }
  }

  continuation<result> done;
  Convert convert;
};

template <class Signature, class Convert>
using c_binding_of = c_binding<std::remove_pointer_t<Signature>, Convert>;

template <class Binding, class Start, class Convert, class... Manner>
task<typename Binding::result> await_c_callback(Start start, Convert convert, Manner... manner) {
  using result = typename Binding::result;
  c_ticket ticket;
  auto begin = [&](continuation<result> done) {
    void* user_data = ticket.issue(std::make_unique<Binding>(std::move(done), std::move(convert)));
    if constexpr (std::is_void_v<decltype(start(&Binding::callback, user_data))>) {
      start(&Binding::callback, user_data);
    } else {
      return [&ticket, hook = start(&Binding::callback, user_data)]() mutable {
        if constexpr (std::is_void_v<decltype(hook())>) {
          hook();
        } else if (hook()) {
          ticket.revoke();
        }
      };
    }
  };
  co_return co_await from_callback<result>(manner..., begin);
}

}  // namespace detail

/// `from_callback` for a C library. `Signature` is the callback's type, whose last `void*` parameter is the user data.
/// `start(function, user_data)` begins the operation. A second or late call of the callback does nothing.
///
/// `convert` runs inside the callback, is given its other arguments, and makes the result or throws. Without it, the
/// result is those arguments: nothing, one value, or a tuple.
///
/// `start` may return a cancel hook. If cancelled, the wait runs that and goes on until the callback comes, unless the
/// hook gives true to say that it never will.
template <class Signature, class Start, class Convert = detail::keep_arguments>
  requires(!std::same_as<Start, abandon_on_cancel_t>)
auto from_c_callback(Start start, Convert convert = {}) {
  return detail::await_c_callback<detail::c_binding_of<Signature, Convert>>(std::move(start), std::move(convert));
}

/// For an operation that borrows nothing: if cancelled, runs the hook and leaves at once.
template <class Signature, class Start, class Convert = detail::keep_arguments>
auto from_c_callback(abandon_on_cancel_t manner, Start start, Convert convert = {}) {
  return detail::await_c_callback<detail::c_binding_of<Signature, Convert>>(std::move(start), std::move(convert),
                                                                            manner);
}

}  // namespace heddle
