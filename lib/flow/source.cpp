#include <heddle/flow/detail/source.hpp>

#include <stdexcept>

namespace heddle::detail {

void any_source::claim_run() {
  if (repeatable_ || !has_run_.exchange(true, std::memory_order_relaxed)) return;
  throw std::logic_error(
      "heddle: this flow was already collected, and its producer runs only once: write make_flow(f, args...) in place "
      "of f(args...) for a flow that starts anew each time");
}

any_source& source_handle::get() const {
  if (source_ == nullptr) throw std::logic_error("heddle: this flow was moved from: use the one that it was moved to");
  return *source_;
}

void source_handle::drop() noexcept {
  if (source_->handles_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete source_;
}

}  // namespace heddle::detail
