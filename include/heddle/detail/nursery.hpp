#pragma once

#include <heddle/block.hpp>
#include <heddle/intrusive_list.hpp>

#include <cstddef>
#include <cstdint>
#include <exception>
#include <source_location>

namespace heddle::detail {

/// A block with child jobs: the part that scopes and `when_all` share. Its fields are under its job's lock.
class nursery : public block {
 public:
  /// Keeps the first failure and cancels the block. Later ones go to the error handler, in the name of `failed`.
  void fail(std::exception_ptr error, job_core& failed, std::source_location function = {}) noexcept;

  /// Takes an ended child off the list. The nursery may be gone by the time this returns.
  void remove(job_core& child, run_state how, thread_state& self) noexcept;

  [[nodiscard]] job_core& host() noexcept { return *state().on_job; }

  intrusive_list<job_core, sibling> children;
  std::exception_ptr failure;
  bool cut_short = false;   ///< Cancellation has ended or refused some of the work.
  bool host_waits = false;  ///< The last child to end must wake the job.

 protected:
  using block::block;

 private:
  void after_removal(bool stops_the_rest, biased_mutex::guard held, thread_state& self) noexcept;
};

/// Something that `scope::make` made.
struct scope_object : pooled_object {
  scope_object() = default;
  scope_object(const scope_object&) = delete;
  scope_object& operator=(const scope_object&) = delete;
  virtual ~scope_object() = default;

  scope_object* older = nullptr;
};

template <class T>
struct scope_object_of final : scope_object {
  template <class... Args>
  explicit scope_object_of(std::in_place_t /*tag*/, Args&&... args) : value(std::forward<Args>(args)...) {}
  T value;
};

enum class scope_kind : std::uint8_t {
  ordinary,
  supervisor,
  owned  ///< A supervisor that has no body, and stays open until it is closed or cancelled.
};

enum class launch_mode : std::uint8_t { queued, first_step_inline };

class scope_core : public nursery {
 public:
  /// Enters the scope in the running job.
  explicit scope_core(scope_kind of_kind);
  /// An owned scope in `holder`, a job that is not running. Children inherit `shared`.
  scope_core(job_core& holder, const ambient* shared) noexcept;
  scope_core(const scope_core&) = delete;
  scope_core& operator=(const scope_core&) = delete;
  ~scope_core() {
    if (objects_ != nullptr) delete_objects(objects_);
  }

  /// Takes `child`, whose `ambient` is set, along with the handle that it holds on itself.
  void launch(job_core& child, launch_mode mode);
  void keep(scope_object& made) noexcept;
  void cancel_children() noexcept;

  /// Says whether there are children to wait for.
  bool body_ended(const ending& body) noexcept;
  /// Ends an owned scope, whose children have ended.
  void end_owned() noexcept;
  /// Whether an owned scope still takes work. With the lock held.
  [[nodiscard]] bool held_open() noexcept { return kind == scope_kind::owned && !closed && !state().cancelled; }

  /// Builds without `NDEBUG` note where the body's locals are, and look for pointers there in each child's callable.
  void watch_body(const void* frame_or_null, const void* stack) noexcept;
  void check_borrowing(job_core& child, const void* callable, std::size_t size) const noexcept;

  job_core* const owner;         ///< Unlike `host()`, this stays valid once an owned scope has ended.
  const ambient* const context;  ///< What children inherit.
  const scope_kind kind;
  bool closed = false;
  bool body_done = false;
  std::size_t daemons = 0;
  std::size_t workers = 0;  ///< Children that are not daemons.

 private:
  void launch_carefully(job_core& child, launch_mode mode);
  static void delete_objects(scope_object* newest) noexcept;
  void warn_of_borrowers() noexcept;

  scope_object* objects_ = nullptr;
  std::atomic<std::uintptr_t> body_begin_ = 0;
  std::atomic<std::uintptr_t> body_end_ = 0;
};

}  // namespace heddle::detail
