#pragma once

#include <heddle/http/client.hpp>
#include <heddle/intrusive_list.hpp>
#include <heddle/io/library_driver.hpp>
#include <heddle/owned_scope.hpp>

#include <curl/curl.h>

#include <exception>
#include <memory>
#include <vector>

namespace heddle::http::detail {

/// Gives a libcurl object back to libcurl.
struct curl_deleter {
  void operator()(CURL* easy) const noexcept { curl_easy_cleanup(easy); }
  void operator()(curl_slist* list) const noexcept { curl_slist_free_all(list); }
};

using easy_handle = std::unique_ptr<CURL, curl_deleter>;

/// A transfer, as the engine sees it.
class engine_user : public list_node<engine_user> {
 public:
  /// libcurl has ended the transfer. Called outside libcurl's callbacks, and must `remove` it.
  virtual void finished(CURLcode code) noexcept = 0;
  /// The engine cannot go on. Must `remove` the transfer.
  virtual void abandoned(std::exception_ptr why) noexcept = 0;

 protected:
  ~engine_user() = default;
};

/// One loop's multi handle, with its connections and the job that drives it. Only that loop touches it.
class engine {
 public:
  /// Starts one on the current task's dispatcher. It lives until `driving` is cancelled and its transfers have ended.
  static std::shared_ptr<engine> start(const client_options& options, job& driving);

  explicit engine(const client_options& options);
  engine(const engine&) = delete;
  engine& operator=(const engine&) = delete;
  ~engine() { shut(nullptr); }

  [[nodiscard]] bool is_shut() const noexcept { return multi_ == nullptr; }

  /// A handle with no options set.
  easy_handle take_handle();
  void recycle(easy_handle used) noexcept;

  void add(engine_user& user, CURL* easy);
  /// Closes the connection if the transfer has not ended. Never call it from one of libcurl's callbacks.
  void remove(engine_user& user, CURL* easy) noexcept;

 private:
  class driving_job;

  void act(curl_socket_t socket, int found);
  void limit_connections() noexcept;
  void shut(std::exception_ptr why) noexcept;

  static int on_socket(CURL* easy, curl_socket_t socket, int what, void* self, void* socket_data) noexcept;
  static int on_timer(CURLM* multi, long milliseconds, void* self) noexcept;

  owned_scope scope_;
  io::library_driver driver_;
  CURLM* multi_ = nullptr;
  intrusive_list<engine_user> users_;
  std::size_t in_flight_ = 0;
  std::size_t max_idle_connections_;
  std::vector<easy_handle> spare_handles_;
};

}  // namespace heddle::http::detail
