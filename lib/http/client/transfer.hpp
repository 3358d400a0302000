#pragma once

#include "curl_request.hpp"
#include "engine.hpp"
#include "response_head.hpp"

#include <heddle/callback.hpp>

#include <array>

namespace heddle::http::detail {

/// One request in flight. It is made and destroyed on its engine's loop, and destroying it aborts the request.
/// `read` and `write` go to that loop from wherever they are called, so nothing here needs a lock.
///
/// libcurl's callbacks only move bytes and wake tasks, which run later. So libcurl is never re-entered.
class transfer final : public response_reader, private body_writer, private engine_user {
 public:
  enum class body_mode : std::uint8_t { whole, streamed };

  /// Borrows `request` and `options`.
  transfer(std::shared_ptr<engine> host, const client_request& request, const client_options& options, body_mode mode);
  transfer(const transfer&) = delete;
  transfer& operator=(const transfer&) = delete;
  ~transfer();

  /// Runs the request's producer on `where`, as a daemon of `helpers`.
  void start_upload(scope& helpers, dispatcher& where);

  task<> wait_for_head();
  task<response> whole_response();

  [[nodiscard]] int status() const noexcept override { return status_; }
  [[nodiscard]] const http::headers& headers() const noexcept override { return head_.fields; }
  task<std::string_view> read() override;

 private:
  task<> write(std::string_view bytes) override;
  void set_trailers(http::headers trailers) override { trailers_ = std::move(trailers); }
  void finished(CURLcode code) noexcept override;
  void abandoned(std::exception_ptr why) noexcept override;

  task<> upload(dispatcher& where);
  task<> write_here(std::string_view bytes);
  task<std::string_view> read_here();
  /// Also returns once the transfer has ended, which it sees to if the server stalls.
  task<> wait_until(bool (*reached)(const transfer&));
  [[nodiscard]] curl_off_t bytes_moved() const noexcept;
  [[nodiscard]] bool upload_refused() const noexcept { return status_ >= 300 && !body_ended_; }
  [[nodiscard]] bool body_is_spent() const noexcept { return request_.producer && body_taken_ != 0; }
  [[nodiscard]] bool only_resend_failed(CURLcode code) const noexcept;
  [[nodiscard]] client_error::reason cause_of(CURLcode code) const noexcept;
  void resume(int direction) noexcept;
  void end() noexcept;
  [[nodiscard]] client_error error(client_error::reason cause, std::string_view why) const;

  void take_head_line(std::string_view line);
  std::size_t take_body(std::string_view bytes);
  std::size_t give_body(char* room, std::size_t size) noexcept;
  bool allow_send();
  void install_callbacks() noexcept;

  /// Calls `step` for libcurl, through which no exception may pass. Gives `refusal` if it throws.
  template <class Result, class Step>
  static Result guarded(void* self, Result refusal, Step step) noexcept;

  std::shared_ptr<engine> engine_;
  dispatcher& home_;
  const client_request& request_;
  const client_options& options_;
  easy_handle easy_;
  curl_request settings_;
  body_mode mode_;
  int paused_ = 0;  // CURLPAUSE_RECV and CURLPAUSE_SEND.
  bool ended_ = false;
  bool sent_ = false;  // It has had a connection, and some of it may have left.
  bool awaiting_answer_ = false;
  std::exception_ptr failure_;
  std::array<char, CURL_ERROR_SIZE> error_text_;

  response_head head_;
  int status_ = 0;  // Zero until the final head has come.
  std::string received_;
  std::string piece_;  // What the last `read` gave.
  continuation<> reader_;

  job uploader_;
  std::string_view unsent_;
  std::uint64_t body_taken_ = 0;  // By libcurl.
  bool body_ended_ = false;
  http::headers trailers_;
  continuation<> writer_;
};

}  // namespace heddle::http::detail
