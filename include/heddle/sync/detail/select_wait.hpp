#pragma once

#include <heddle/job.hpp>
#include <heddle/sync/detail/channel_operations.hpp>

#include <atomic>
#include <concepts>
#include <cstddef>
#include <span>
#include <utility>

namespace heddle::detail {

/// A clause that only reports that something has happened, so that winning it takes nothing from anyone.
class signal_clause {
 public:
  [[nodiscard]] virtual bool has_happened(dispatcher& where) const noexcept = 0;

  /// Arranges to win `owner` when it happens, which may be inside this call.
  virtual void arm(choice& owner) = 0;

  /// Undoes `arm`, if that was done. Afterwards no other thread touches the clause.
  virtual void disarm() noexcept = 0;

  static void result() noexcept {}

 protected:
  signal_clause() = default;
  signal_clause(const signal_clause&) = default;
  ~signal_clause() = default;

  /// Gives true if the caller is now to complete `owner`.
  [[nodiscard]] bool win(choice& owner) const noexcept;
};

class timer_clause final : public signal_clause, private timer {
 public:
  explicit timer_clause(duration span) noexcept : span_(span), relative_(true) {}
  explicit timer_clause(time_point moment) noexcept : span_(moment.time_since_epoch()), relative_(false) {}

  [[nodiscard]] bool has_happened(dispatcher& where) const noexcept override;
  void arm(choice& owner) override;
  void disarm() noexcept override;

 private:
  void fire() noexcept override;

  duration span_;
  bool relative_;
  bool started_ = false;
  choice* owner_ = nullptr;
};

class job_clause final : public signal_clause, private job_listener {
 public:
  explicit job_clause(job target) noexcept : target_(std::move(target)) {}
  job_clause(const job_clause& other) noexcept : signal_clause(other), job_listener(other), target_(other.target_) {}

  [[nodiscard]] bool has_happened(dispatcher& /*where*/) const noexcept override { return target_.done(); }
  void arm(choice& owner) override;
  void disarm() noexcept override;

 private:
  void job_ended() noexcept override;

  job target_;
  std::atomic<choice*> owner_{nullptr};  ///< Set for as long as the job may call `job_ended`.
};

/// One clause, without its type.
struct clause_ref {
  clause_ref() = default;
  clause_ref(channel_wait& clause, std::size_t position) noexcept : transfer(&clause), index(position) {}
  clause_ref(signal_clause& clause, std::size_t position) noexcept : signal(&clause), index(position) {}

  channel_wait* transfer = nullptr;  ///< Exactly one of these two is set.
  signal_clause* signal = nullptr;
  std::size_t index = 0;
};

/// The part of a select that does not depend on the types of its clauses.
///
/// To wait, it locks all its channels at once, and either finishes a clause or joins every queue. So it is never
/// serving and servable at the same time, and whoever serves it, another select included, has only one choice to win.
class select_wait : public choice {
 public:
  bool cancel() noexcept final;
  [[nodiscard]] const char* what() const noexcept final { return "a select"; }

 protected:
  explicit select_wait(bool fair) noexcept : fair_(fair) {}
  select_wait(const select_wait&) = default;
  ~select_wait() = default;

  /// `try_now` and `start`. They reorder `clauses`. `scratch` has as many elements.
  bool poll(std::span<clause_ref> clauses);
  void wait(std::span<clause_ref> clauses, std::span<channel_core*> scratch);

  /// Leaves every queue, and gives the index of the clause that won.
  std::size_t finish() noexcept;

 private:
  template <class Try>
  bool finish_any(std::span<clause_ref> clauses, Try try_transfer);
  bool finish_or_join_queues(std::span<clause_ref> clauses, std::span<channel_core*> scratch);
  bool give_up() noexcept;

  std::span<clause_ref> waiting_;
  std::size_t chosen_ = 0;
  bool fair_;
};

template <class Clause>
struct kept_clause {
  using type = Clause;
};
template <quick_operation Clause>
struct kept_clause<Clause> {
  using type = typename Clause::wait;
};

/// What a select makes of a clause that it is given.
template <class Clause>
using clause_of = typename kept_clause<Clause>::type;

template <class Clause>
concept select_clause = std::derived_from<clause_of<Clause>, channel_wait> || std::derived_from<Clause, signal_clause>;

template <class Clause>
using clause_result = non_void<decltype(std::declval<clause_of<Clause>&>().result())>;

template <class Clause>
clause_result<Clause> result_of(Clause& clause) {
  if constexpr (std::is_void_v<decltype(clause.result())>) {
    clause.result();
    return {};
  } else {
    return clause.result();
  }
}

template <class Clause>
concept borrows_item = requires { typename Clause::made_by; };

}  // namespace heddle::detail
