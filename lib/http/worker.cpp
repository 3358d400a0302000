#include "worker.hpp"

#include "session.hpp"

namespace heddle::http::detail {
namespace {

// What a loop keeps of a burst's sessions: about a thousand small ones.
constexpr std::size_t max_spare_bytes = std::size_t{6} * 1024 * 1024;
constexpr std::size_t max_spare_sessions = max_spare_bytes / sizeof(session);

}  // namespace

class worker::loan {
 public:
  loan(worker& lender, connection& borrower) : lender_(lender) {
    if (lender.spare_sessions_.empty()) {
      lent_ = std::make_unique<session>(lender);
    } else {
      lent_ = std::move(lender.spare_sessions_.back());
      lender.spare_sessions_.pop_back();
      lender.spare_bytes_ -= lent_->footprint();
    }
    lent_->attach(borrower);
  }
  loan(const loan&) = delete;
  loan& operator=(const loan&) = delete;

  ~loan() {
    lent_->detach();
    if (const std::size_t size = lent_->footprint(); lender_.spare_bytes_ + size <= max_spare_bytes) {
      lender_.spare_sessions_.push_back(std::move(lent_));  // has room: see the worker's constructor
      lender_.spare_bytes_ += size;
    }
  }

  session* operator->() const { return lent_.get(); }

 private:
  worker& lender_;
  std::unique_ptr<session> lent_;
};

worker::worker(server_state& shared)
    : server(shared),
      figures(shared.add_loop()),
      arrivals(unlimited),
      fresh_(shared.options.limits.head_timeout),
      kept_alive_(shared.options.limits.idle_timeout),
      parting_(shared.options.limits.drain_grace) {
  spare_sessions_.reserve(max_spare_sessions);
}

worker::~worker() = default;

task<> worker::run() {
  return with_supervisor([this](scope& connections) { return take_arrivals(connections); });
}

task<> worker::take_arrivals(scope& connections) {
  connections_ = &connections;
  while (std::optional<connection> arrived = co_await arrivals.receive()) connections.launch(std::move(*arrived));
  draining_ = true;
  connections.launch_daemon([this] { return close_idle_after_grace(); });
}

task<> worker::close_idle_after_grace() {
  co_await sleep_for(server.options.limits.drain_grace);
  grace_over_ = true;
  fresh_.expire_all();
  kept_alive_.expire_all();
}

task<bool> worker::serve_requests(connection& awake) {
  const loan borrowed(*this, awake);
  co_return co_await with_supervisor([&](scope& requests) { return borrowed->serve(requests); });
}

void worker::note_idle(connection& idle) {
  if (idle.fresh() && !grace_over_) return fresh_.add(idle, *connections_);
  // A response that began before the drain did not tell its client to stop, so that one gets a whole grace of its own.
  (draining_ ? parting_ : kept_alive_).add(idle, *connections_);
}

}  // namespace heddle::http::detail
