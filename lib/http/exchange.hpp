#pragma once

#include <heddle/bridge/request_scope.hpp>
#include <heddle/http/router.hpp>
#include <heddle/http/server_limits.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "head_parser.hpp"
#include "route_table.hpp"

namespace heddle::http::detail {

inline head_limits head_limits_of(const server_limits& limits) { return {limits.max_head_size, limits.max_fields}; }

/// One request and its response, apart from how they travel: routing, the request's scope, and what each way of ending
/// means for the client. A connection and the test client derive from it. It is used again for later requests, so that
/// its strings keep their capacity.
class exchange : public request, private body_writer {
 public:
  /// What is left for the derived class to do once the request's job has ended.
  enum class remainder : std::uint8_t {
    send_whole,  // nothing of `answer()` has been sent
    end_stream,  // all of the body has been sent, but not its end
    cut,         // the client must see a broken connection
  };

  /// Takes a head, whose `text` need not be kept, and finds its route.
  void prepare(const request_head& head, std::string_view text);

  /// Launches the request. Unless `admitted`, it is answered with a 503, without middleware.
  /// Gives its job, which has often ended already.
  const job& launch(heddle::scope& connection, bool admitted);

  /// Tells observers of an answer to what never became a request. Only in a task, and unless it holds a request.
  void note_refusal(const response& refused);

  /// Drops what the request left behind.
  void reset();

  /// Whether it holds a request.
  [[nodiscard]] bool is_prepared() const { return prepared_; }
  [[nodiscard]] remainder remains() const { return remains_; }

  exchange(const exchange&) = delete;
  exchange& operator=(const exchange&) = delete;

 protected:
  /// A whole body of up to `buffered_size` bytes counts as sent when the request ends. For a larger one, observers wait
  /// for `note_written`.
  exchange(const route_table& routes, std::size_t max_body_size, std::size_t buffered_size)
      : routes_(routes), max_body_size_(max_body_size), buffered_size_(buffered_size) {}
  virtual ~exchange() = default;

  /// The next piece of the request's body, or an empty one at its end. Never called twice at once, and on the loop.
  virtual task<std::string_view> receive() = 0;
  /// How much more of the body the client has announced.
  [[nodiscard]] virtual std::uint64_t announced() const = 0;
  /// Sends the head of `answer()` unless `streaming()`, and then `bytes`. Never called twice at once, and on the loop.
  /// It must call `begin_streaming` as soon as the head can no longer be taken back, and `count_sent` for the bytes.
  virtual task<> send(std::string_view bytes) = 0;
  [[nodiscard]] virtual std::string peer() const = 0;
  [[nodiscard]] virtual bool is_secure() const = 0;
  [[nodiscard]] virtual http::server_stats stats() const = 0;

  [[nodiscard]] const request_head& head() const { return head_; }
  [[nodiscard]] bool cancels_on_disconnect() const { return route_ == nullptr || route_->options.cancel_on_disconnect; }
  /// The client has gone: cancels the request, unless its route opts out.
  void lose_client();
  [[nodiscard]] bool client_lost() const { return client_lost_; }
  /// What a read or a write does once the client has gone: it unwinds, or throws `client_gone`.
  task<> meet_lost_client();
  void set_request_trailers(std::string_view lines) { header_text::copy(request_trailers_, lines); }

  [[nodiscard]] response& answer() { return answer_; }
  [[nodiscard]] const http::headers& answer_trailers() const { return answer_trailers_; }
  /// Whether the answer's status and the request's method let a body follow the head.
  [[nodiscard]] bool answer_has_body() const { return head_.method != head_method && !status_forbids_body(); }
  [[nodiscard]] bool status_forbids_body() const {
    return answer_.status == 204 || answer_.status == 205 || answer_.status == 304;
  }
  /// The length that the head must state, unless it is not known beforehand.
  [[nodiscard]] std::optional<std::uint64_t> answer_length() const { return answer_length_; }
  [[nodiscard]] bool streaming() const { return streaming_; }
  void begin_streaming() { streaming_ = true; }
  void count_sent(std::size_t size) { sent_ += size; }
  /// No more of a whole body will be written than `size` bytes. Only in a task.
  void note_written(std::size_t size) {
    if (awaited_in_) tell_observers_late(size);
  }

  /// Roughly what this holds on the heap.
  [[nodiscard]] std::size_t footprint() const { return text_.capacity() + canonical_.capacity() + largest_head_; }

 private:
  friend request;

  task<> write(std::string_view bytes) override;
  void set_trailers(http::headers trailers) override { answer_trailers_ = std::move(trailers); }
  task<std::string_view> read_on_loop();
  task<> write_on_loop(std::string_view bytes);

  void find_route(std::string_view original_path);
  [[nodiscard]] request_info identify() const;
  task<> handle(heddle::scope& own);
  void settle_answer(bool streamed);
  task<> produce_body(const body_producer& producer);
  void finish(const request_result<void>& result);
  [[nodiscard]] std::optional<response> answer_to(const std::exception_ptr& failure) const;
  void report(const std::string& what) const;
  void tell_observers(int status, bool complete) const;
  void tell_observers_late(std::size_t written);

  const route_table& routes_;
  std::size_t max_body_size_;
  std::size_t buffered_size_;

  request_head head_;
  std::string text_;  // the head, as far as `head_` refers to it outside the fields
  std::string canonical_;
  std::string_view path_;
  const detail::route* route_ = nullptr;
  route_trie::match match_{};
  std::vector<std::string> decoded_parameters_;  // empty unless the path holds an escape
  parameters query_;
  http::headers headers_;
  http::headers request_trailers_;
  std::size_t largest_head_ = 0;

  job job_;
  heddle::scope* scope_ = nullptr;
  dispatcher* loop_ = nullptr;
  const request_info* info_ = nullptr;
  std::optional<time_point> began_;    // only if there are observers
  std::optional<context> awaited_in_;  // the request's, while observers wait for its body to be written

  response answer_;
  http::headers answer_trailers_;
  std::optional<std::uint64_t> answer_length_;
  std::uint64_t sent_ = 0;
  remainder remains_ = remainder::cut;
  bool prepared_ = false;
  bool admitted_ = true;
  bool client_lost_ = false;
  bool streaming_ = false;
  bool reading_ = false;
  bool writing_ = false;
};

}  // namespace heddle::http::detail
