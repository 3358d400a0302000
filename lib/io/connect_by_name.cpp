// Happy Eyeballs (RFC 8305): attempts start one after another, and overlap once one is slow.

#include <heddle/io/tcp.hpp>

#include <heddle/io/resolver.hpp>
#include <heddle/scope.hpp>
#include <heddle/time.hpp>

#include <algorithm>
#include <atomic>

namespace heddle::io {

namespace {

constexpr auto head_start = std::chrono::milliseconds(250);

/// Keeps the order within each family, so that one broken family costs one head start.
void alternate_families(std::vector<endpoint>& addresses) {
  for (auto place = addresses.begin() + 1; place < addresses.end(); ++place) {
    const auto other =
        std::find_if(place, addresses.end(), [&](const endpoint& each) { return each.is_v6() != place[-1].is_v6(); });
    if (other == addresses.end()) return;
    std::rotate(place, other, other + 1);
  }
}

class race {
 public:
  explicit race(std::vector<endpoint> addresses) noexcept : addresses_(std::move(addresses)) {}

  task<result<tcp_socket>> run() {
    alternate_families(addresses_);
    {
      block whole;
      whole_ = &whole;
      auto ended = co_await whole.run([this] { return with_scope([this](scope& s) { return start_attempts(s); }); });
      if (!ended.cancelled() || !won_) co_await std::move(ended);
    }
    if (!won_) co_return {{}, first_error_};
    co_return {std::move(winner_)};
  }

 private:
  task<> start_attempts(scope& attempts) {
    for (std::size_t index = 0; index < addresses_.size(); ++index) {
      const job newest = attempts.launch([this, index] { return attempt(index); });
      timeout_block patience(head_start);
      auto waited = co_await patience.run([&] { return newest.join(); });
      if (!patience.expired(waited)) co_await std::move(waited);
    }
  }

  task<> attempt(std::size_t index) {
    result<tcp_socket> reached = co_await tcp_socket::connect(addresses_[index]).no_throw();
    if (index == 0) first_error_ = reached.error;
    if (!reached || won_.exchange(true)) co_return;
    winner_ = std::move(reached.value);
    whole_->cancel();
  }

  std::vector<endpoint> addresses_;
  block* whole_ = nullptr;
  std::atomic<bool> won_ = false;
  tcp_socket winner_;
  std::error_code first_error_;
};

task<result<tcp_socket>> dial_by_name(std::string host, std::uint16_t port) {
  result<std::vector<endpoint>> found = co_await lookup(std::move(host), port).no_throw();
  if (!found) co_return {{}, found.error};
  if (found.value.size() == 1) co_return co_await tcp_socket::connect(found.value.front()).no_throw();
  race attempts(std::move(found.value));
  co_return co_await attempts.run();
}

}  // namespace

task_operation<tcp_socket> tcp_socket::connect(std::string host, std::uint16_t port) {
  std::string subject = host + ':' + std::to_string(port);
  return {dial_by_name(std::move(host), port), "connecting to", std::move(subject)};
}

}  // namespace heddle::io
