#pragma once

#include <heddle/dispatchers/poller.hpp>
#include <heddle/errors.hpp>
#include <heddle/frame_pool.hpp>
#include <heddle/suspension.hpp>

#include <asio/async_result.hpp>
#include <asio/cancellation_signal.hpp>
#include <asio/dispatch.hpp>
#include <asio/error.hpp>
#include <asio/execution/context.hpp>
#include <asio/query.hpp>

#include <atomic>
#include <exception>
#include <optional>
#include <system_error>
#include <tuple>
#include <type_traits>
#include <utility>

namespace heddle {

template <bool Throws>
struct asio_token {};

/// A completion token that makes any Asio operation awaitable in a task: `co_await timer.async_wait(heddle::use_task)`.
///
/// A leading error code or exception is thrown, and the other arguments are the result: nothing, one value, or a tuple.
/// The operation starts, and is cancelled, on its I/O object's executor, which must be a strand if several threads run
/// that context. If cancelled, it is sent `terminal` cancellation and is waited for; a success is still delivered.
inline constexpr asio_token<true> use_task;

/// The same, giving a tuple of all the arguments, the error included. A transfer that cancellation cut short after some
/// bytes is delivered too, so that their number is not lost.
inline constexpr asio_token<false> use_task_nothrow;

namespace detail {

/// Counts what Asio holds of a wait, and settles the wait when the last of it has run or been destroyed.
class asio_wait_base : public suspension {
 public:
  [[nodiscard]] const char* what() const noexcept override { return "an Asio operation"; }

 protected:
  struct letting_go {
    void operator()(asio_wait_base* wait) const noexcept { wait->let_go(); }
  };
  using hold = std::unique_ptr<asio_wait_base, letting_go>;

  asio_wait_base() = default;
  asio_wait_base(const asio_wait_base& other) noexcept : suspension(other) {}
  ~asio_wait_base() = default;

  /// Null if the wait is being settled.
  hold share() noexcept;
  void emit_cancellation() noexcept;
  /// Throws what kept the handler from being called.
  [[noreturn]] void throw_unfinished() const;

  /// Whether this thread is the one that runs `context`, as the job's own loop.
  [[nodiscard]] bool runs_on_this_loop(const asio::execution_context& context) const;

  asio::cancellation_signal signal_;
  std::exception_ptr start_failure_;
  std::atomic<bool> finished_ = false;
  bool had_effect_ = false;

 private:
  void let_go() noexcept;

  std::atomic<int> holders_ = 1;
};

template <class... Args>
auto asio_values(Args&&... args) {
  if constexpr (sizeof...(Args) == 1) {
    return (std::forward<Args>(args), ...);
  } else if constexpr (sizeof...(Args) > 1) {
    return std::tuple<Args...>(std::forward<Args>(args)...);
  }
}

template <class... Args>
auto asio_result(std::tuple<Args...>&& given) {
  return std::apply(asio_values<Args...>, std::move(given));
}

template <class Error, class... Args>
  requires std::same_as<Error, std::error_code> || std::same_as<Error, std::exception_ptr>
auto asio_result(std::tuple<Error, Args...>&& given) {
  if (const Error& error = std::get<0>(given)) {
    if constexpr (std::same_as<Error, std::error_code>) {
      throw std::system_error(error);
    } else {
      std::rethrow_exception(error);
    }
  }
  return std::apply([](Error&& /*none*/, Args&&... args) { return asio_values(std::move(args)...); }, std::move(given));
}

/// Whether a completion with these arguments is to be delivered even in a cancelled job.
template <bool Throws, class First = std::monostate, class... Rest>
bool asio_had_effect(const First& first = {}, const Rest&... rest) noexcept {
  if constexpr (std::same_as<First, std::exception_ptr>) {
    return !first;
  } else if constexpr (!std::same_as<First, std::error_code>) {
    return true;
  } else if constexpr (!Throws && std::same_as<std::tuple<Rest...>, std::tuple<std::size_t>>) {
    return !first || ((rest != 0) && ...);
  } else {
    return !first;
  }
}

template <bool Throws, class Results, class Initiation, class... Given>
class asio_wait;

template <bool Throws, class... Args, class Initiation, class... Given>
class [[nodiscard("this does nothing until it is awaited: write co_await before it")]]
asio_wait<Throws, std::tuple<Args...>, Initiation, Given...>
    final : public asio_wait_base {
  static constexpr bool has_executor = requires(const Initiation& initiation) { initiation.get_executor(); };

 public:
  explicit asio_wait(Initiation initiation, Given... given)
      : initiation_(std::move(initiation)), given_(std::move(given)...) {}

  void start() {
    if constexpr (has_executor) executor_.emplace(initiation_.get_executor());
    on_executor([this, held = hold(this)]() mutable {
      // Until the call has returned, the handler must not let the task go on and destroy its arguments.
      const hold starting = share();
      try {
        std::apply([&](Given&... given) { std::move(initiation_)(handler{std::move(held)}, std::move(given)...); },
                   given_);
      } catch (...) {
        start_failure_ = std::current_exception();
      }
    });
  }

  bool cancel() noexcept override {
    if (hold held = share()) on_executor([this, kept = std::move(held)] { emit_cancellation(); });
    return false;
  }

  auto result() {
    if (!results_) throw_unfinished();
    if constexpr (Throws) {
      return asio_result(std::move(*results_));
    } else {
      return std::move(*results_);
    }
  }

 private:
  struct handler {
    using cancellation_slot_type = asio::cancellation_slot;
    using allocator_type = pool_allocator<std::byte>;

    [[nodiscard]] cancellation_slot_type get_cancellation_slot() const noexcept { return wait().signal_.slot(); }
    [[nodiscard]] static allocator_type get_allocator() noexcept { return {}; }

    void operator()(Args... args) {
      asio_wait& waiting = wait();
      waiting.finished_.store(true, std::memory_order_relaxed);
      waiting.had_effect_ = asio_had_effect<Throws>(args...);
      waiting.results_.emplace(std::move(args)...);
      held.reset();
    }

    [[nodiscard]] asio_wait& wait() const noexcept { return static_cast<asio_wait&>(*held); }

    hold held;
  };

  /// If there is no memory to pass `fn` on, its destruction lets go of the wait.
  template <class F>
  void on_executor(F fn) noexcept {
    if constexpr (has_executor) {
      if (!is_own_loop(*executor_)) {
        try {
          // The wait, and the executor in it, may be gone before `dispatch` returns.
          asio::dispatch(executor(*executor_), std::move(fn));
        } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
        }
        return;
      }
    }
    fn();
  }

  template <class Executor>
  [[nodiscard]] bool is_own_loop(const Executor& of) const {
    if constexpr (asio::can_query_v<const Executor&, asio::execution::context_t>) {
      return runs_on_this_loop(asio::query(of, asio::execution::context));
    } else {
      return false;
    }
  }

  static auto executor_type() {
    if constexpr (has_executor) {
      return std::type_identity<std::decay_t<decltype(std::declval<const Initiation&>().get_executor())>>{};
    } else {
      return std::type_identity<std::monostate>{};
    }
  }
  using executor = typename decltype(executor_type())::type;

  Initiation initiation_;
  std::tuple<Given...> given_;
  std::optional<executor> executor_;
  std::optional<std::tuple<Args...>> results_;
};

}  // namespace detail
}  // namespace heddle

template <bool Throws, class... Args>
class asio::async_result<heddle::asio_token<Throws>, void(Args...)> {
 public:
  template <class Initiation, class... Given>
  static auto initiate(Initiation initiation, heddle::asio_token<Throws> /*token*/, Given... given) {
    return heddle::detail::asio_wait<Throws, std::tuple<std::decay_t<Args>...>, Initiation, Given...>(
        std::move(initiation), std::move(given)...);
  }
};
