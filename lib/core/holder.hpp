#pragma once

#include <heddle/owned_scope.hpp>

#include <memory>

namespace heddle::detail {

/// A holder has no code of its own to run, so it takes its last step on whichever thread lets it end.
class in_place final : public dispatcher {
 public:
  in_place() : dispatcher("none") {}
  void post(runnable& step) noexcept override { step.run(); }

  /// Never destroyed, as a static runtime may shut down later.
  static in_place& instance() {
    static auto* const only = new in_place;
    return *only;
  }
};

/// The job that stands for an owned scope, or a whole runtime, in the tree. It has no frames, and is born waiting for
/// its scope to close.
class holder final : public job_core {
 public:
  /// The root of `runtime`.
  explicit holder(environment& runtime) : holder({}, detail::ambient{.runtime = &runtime}) {
    // Shutdown listens for the root's end, and must not fail for want of memory.
    need_extras();
  }

  /// An owned scope under `root`, for jobs that take `shared` over `base`.
  static holder* open(holder& root, context shared, const detail::ambient& base) {
    const detail::ambient resolved = shared.over(base);
    std::unique_ptr<holder> made(new holder(std::move(shared), resolved));
    resolved.where->admit();
    made->admitted_ = resolved.where;
    made->parent = &root.scope;

    const biased_mutex::guard held(root.lock);
    if (!root.scope.held_open()) throw closed_error("heddle: the runtime has shut down, and takes no new scope");
    root.scope.children.push_back(*made);
    ++root.scope.workers;
    return made.release();
  }

  holder(const holder&) = delete;
  holder& operator=(const holder&) = delete;
  ~holder() override {
    // It was never put in the tree.
    if (innermost != nullptr) scope.end_owned();
    drop_callable();
  }

  [[nodiscard]] const std::type_info& callable_type() const noexcept override {
    return parent != nullptr ? typeid(owned_scope) : typeid(environment);
  }

 private:
  holder(context values, const detail::ambient& shared)
      : values_(std::move(values)), shared_(shared), own_(shared), scope(*this, &shared_) {
    own_.where = &in_place::instance();
    ambient = &own_;
    traits = has_callable | has_remains;
    next_step = step::drain;
    state = run_state::suspended;
  }

  void start() override {}
  void drop_callable() noexcept override {
    if (admitted_ != nullptr) std::exchange(admitted_, nullptr)->release();
  }
  void drop_context() noexcept override { values_ = {}; }

  context values_;
  detail::ambient shared_;
  detail::ambient own_;
  dispatcher* admitted_ = nullptr;

 public:
  scope_core scope;
};

}  // namespace heddle::detail
