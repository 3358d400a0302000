#include <heddle/dispatchers/asio_dispatcher.hpp>
#include <heddle/dispatchers/asio_token.hpp>
#include <heddle/dispatchers/event_loop.hpp>

#include <asio/execution/outstanding_work.hpp>
#include <asio/post.hpp>
#include <asio/prefer.hpp>
#include <asio/strand.hpp>
#include <asio/thread_pool.hpp>

#include <stdexcept>
#include <typeinfo>
#include <utility>

namespace heddle {

namespace {

bool is_strand(const asio::any_io_executor& executor) {
  const std::type_info& type = executor.target_type();
  return type == typeid(asio::strand<asio::io_context::executor_type>) ||
         type == typeid(asio::strand<asio::thread_pool::executor_type>) ||
         type == typeid(asio::strand<asio::any_io_executor>);
}

}  // namespace

asio_dispatcher::asio_dispatcher(asio::any_io_executor executor, std::string name)
    : dispatcher(std::move(name), {.is_loop = is_strand(executor)}), executor_(std::move(executor)) {}

void asio_dispatcher::post(runnable& step) noexcept {
  // A copy, as this dispatcher may be gone before Asio is done with the executor.
  asio::post(asio::any_io_executor(executor_), [&step] { step.run(); });
}

void asio_dispatcher::admit() {
  const std::lock_guard held(mutex_);
  if (admitted_ == 0) work_.emplace(asio::prefer(executor_, asio::execution::outstanding_work.tracked));
  ++admitted_;
}

void asio_dispatcher::release() noexcept {
  // Dropping the work may let the context's owner go on and destroy this dispatcher, so that comes last.
  std::optional<asio::any_io_executor> work;
  const std::lock_guard held(mutex_);
  if (--admitted_ == 0) work.swap(work_);
}

asio::io_context::executor_type asio_executor(const context& where) {
  auto* target = dynamic_cast<event_loop*>(&resolve(where));
  if (target == nullptr) {
    throw std::logic_error("heddle: asio_executor needs an event_loop: name one, or use your own context's executor");
  }
  return target->io_poller()->context().get_executor();
}

namespace detail {

asio::any_io_executor nearest_asio_executor() {
  const auto* here = dynamic_cast<const asio_dispatcher*>(current_dispatcher());
  if (here == nullptr) return asio_executor();
  if (here->traits().is_loop) return here->executor();
  return asio::make_strand(here->executor());
}

asio_wait_base::hold asio_wait_base::share() noexcept {
  int holders = holders_.load(std::memory_order_relaxed);
  while (holders != 0 && !holders_.compare_exchange_weak(holders, holders + 1, std::memory_order_relaxed)) {
  }
  return hold(holders != 0 ? this : nullptr);
}

void asio_wait_base::let_go() noexcept {
  if (holders_.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  cancel_requested() && !had_effect_ ? complete_cancelled() : complete();
}

// After the handler, the slot may still refer to the operation's state, which is gone.
void asio_wait_base::emit_cancellation() noexcept {
  if (!finished_.load(std::memory_order_relaxed)) signal_.emit(asio::cancellation_type::terminal);
}

void asio_wait_base::throw_unfinished() const {
  if (start_failure_) std::rethrow_exception(start_failure_);
  throw dropped_continuation();
}

bool asio_wait_base::runs_on_this_loop(const asio::execution_context& context) const {
  event_loop* here = event_loop::current();
  return here == &job_dispatcher() && &here->io_poller()->context() == &context;
}

}  // namespace detail
}  // namespace heddle
