#include "engine.hpp"

#include <heddle/errors.hpp>

#include <algorithm>
#include <climits>
#include <new>

namespace heddle::http::detail {

namespace {

constexpr std::size_t max_spare_handles = 64;

void check(CURLMcode code) {
  if (code != CURLM_OK) throw std::runtime_error(std::string("heddle: libcurl failed: ") + curl_multi_strerror(code));
}

// Never undone: the program may use libcurl too, and a lookup that was left behind may still be running.
void initialize_libcurl() {
  static const CURLcode code = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (code != CURLE_OK) throw std::runtime_error(std::string("heddle: libcurl failed: ") + curl_easy_strerror(code));
}

long count_option(std::size_t count) { return static_cast<long>(std::min<std::size_t>(count, INT_MAX)); }

}  // namespace

/// Its destructor shuts the engine on the loop, even if the job is cancelled before it has started.
class engine::driving_job {
 public:
  explicit driving_job(std::shared_ptr<engine> driven) noexcept : engine_(std::move(driven)) {}
  driving_job(driving_job&&) noexcept = default;
  ~driving_job() {
    if (engine_) engine_->shut(nullptr);
  }

  task<> operator()() {
    try {
      co_await engine_->driver_.run();
    } catch (...) {
      engine_->shut(std::current_exception());
    }
  }

 private:
  std::shared_ptr<engine> engine_;
};

std::shared_ptr<engine> engine::start(const client_options& options, job& driving) {
  auto made = std::make_shared<engine>(options);
  driving = made->scope_.launch(driving_job(made));
  return made;
}

engine::engine(const client_options& options)
    : scope_(*current_dispatcher() + named("http client")),
      driver_([this](int fd, io::events found) { act(fd, found.read ? CURL_CSELECT_IN : CURL_CSELECT_OUT); },
              [this] { act(CURL_SOCKET_TIMEOUT, 0); }),
      max_idle_connections_(std::min<std::size_t>(options.max_idle_connections, INT_MAX)) {
  initialize_libcurl();
  spare_handles_.reserve(max_spare_handles);
  multi_ = curl_multi_init();
  if (multi_ == nullptr) throw std::bad_alloc();
  curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, &on_socket);
  curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
  curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, &on_timer);
  curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
  curl_multi_setopt(multi_, CURLMOPT_MAX_HOST_CONNECTIONS, count_option(options.max_connections_per_host));
}

easy_handle engine::take_handle() {
  if (spare_handles_.empty()) {
    easy_handle made(curl_easy_init());
    if (!made) throw std::bad_alloc();
    return made;
  }
  easy_handle taken = std::move(spare_handles_.back());
  spare_handles_.pop_back();
  return taken;
}

void engine::recycle(easy_handle used) noexcept {
  if (is_shut() || spare_handles_.size() == max_spare_handles) return;
  curl_easy_reset(used.get());
  spare_handles_.push_back(std::move(used));
}

void engine::add(engine_user& user, CURL* easy) {
  curl_easy_setopt(easy, CURLOPT_PRIVATE, &user);
  check(curl_multi_add_handle(multi_, easy));
  users_.push_back(user);
  ++in_flight_;
  limit_connections();
}

void engine::remove(engine_user& user, CURL* easy) noexcept {
  user.unlink();
  curl_multi_remove_handle(multi_, easy);
  --in_flight_;
  limit_connections();
}

// libcurl's limit counts busy connections too, and is checked as a transfer ends, when the others are still busy.
// To libcurl zero means "choose", and the request itself asks for no reuse then.
void engine::limit_connections() noexcept {
  if (in_flight_ == 0) return;
  curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, count_option(max_idle_connections_ + in_flight_ - 1));
}

void engine::act(curl_socket_t socket, int found) {
  int count = 0;
  check(curl_multi_socket_action(multi_, socket, found, &count));
  while (const CURLMsg* message = curl_multi_info_read(multi_, &count)) {
    void* user = nullptr;
    curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &user);
    static_cast<engine_user*>(user)->finished(message->data.result);
  }
}

void engine::shut(std::exception_ptr why) noexcept {
  if (is_shut()) return;
  driver_.stop();
  while (engine_user* user = users_.first()) {
    user->abandoned(why ? why
                        : std::make_exception_ptr(closed_error("heddle: the runtime shut down during a request")));
  }
  spare_handles_.clear();
  curl_multi_cleanup(std::exchange(multi_, nullptr));
}

int engine::on_socket(CURL* /*easy*/, curl_socket_t socket, int what, void* self, void* /*socket_data*/) noexcept {
  io::library_driver& driver = static_cast<engine*>(self)->driver_;
  if (what == CURL_POLL_REMOVE) {
    driver.forget(socket);
  } else {
    driver.watch(socket, {.read = (what & CURL_POLL_IN) != 0, .write = (what & CURL_POLL_OUT) != 0});
  }
  return 0;
}

int engine::on_timer(CURLM* /*multi*/, long milliseconds, void* self) noexcept {
  io::library_driver& driver = static_cast<engine*>(self)->driver_;
  if (milliseconds < 0) {
    driver.clear_timer();
  } else {
    driver.set_timer(to_duration(std::chrono::milliseconds(milliseconds)));
  }
  return 0;
}

}  // namespace heddle::http::detail
