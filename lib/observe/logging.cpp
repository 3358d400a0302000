// The log context and the access log share a file because spdlog's headers are slow to compile.

#include <heddle/bridge/request_scope.hpp>
#include <heddle/failure.hpp>
#include <heddle/observe/access_log.hpp>
#include <heddle/observe/log_context.hpp>

#include <spdlog/spdlog.h>

#include <stdexcept>
#include <string_view>
#include <typeinfo>

namespace heddle::observe {

namespace {

using std::string_view;

void append_quoted(std::string& out, string_view text) {
  out += '"';
  for (std::size_t quote = 0; (quote = text.find('"')) != string_view::npos; text.remove_prefix(quote + 1)) {
    append_escaped(out, text.substr(0, quote));
    out += "\\\"";
  }
  append_escaped(out, text);
  out += '"';
}

void append_field(std::string& out, string_view key, string_view value) {
  if (!out.empty()) out += ' ';
  append_escaped(out, key);
  out += '=';
  const bool bare = !value.empty() && value.find_first_of(" \"=[]") == string_view::npos;
  bare ? append_escaped(out, value) : append_quoted(out, value);
}

/// Backslashes stay as they are, since a message may have been escaped already.
void append_on_one_line(std::string& out, string_view message) {
  for (const char& character : message) {
    const auto code = static_cast<unsigned char>(character);
    if ((code < 0x20 && character != '\t') || code == 0x7f) {
      append_escaped(out, {&character, 1});
    } else {
      out += character;
    }
  }
}

std::string context_prefix() {
  const std::string fields = log_context();
  return fields.empty() ? fields : "[" + fields + "] ";
}

/// Says whether a message is part of `dump_backtrace`, which replays what other tasks logged between two banners.
bool is_replayed(string_view message) noexcept {
  static constinit thread_local bool replaying = false;
  if (message == "****************** Backtrace Start ******************") replaying = true;
  if (message == "****************** Backtrace End ********************") replaying = false;
  return replaying;
}

class context_logger final : public spdlog::logger {
 public:
  /// `courier`, if given, is a logger of another kind that has to deliver the messages.
  context_logger(const spdlog::logger& settings, std::shared_ptr<spdlog::logger> courier)
      : spdlog::logger(settings), courier_(std::move(courier)) {
    if (!courier_) return;
    courier_->set_level(spdlog::level::trace);
    courier_->flush_on(spdlog::level::off);
    courier_->disable_backtrace();
  }

  std::shared_ptr<spdlog::logger> clone(std::string new_name) override {
    auto copy = std::make_shared<context_logger>(*this, courier_ ? courier_->clone(new_name) : nullptr);
    copy->name_ = std::move(new_name);
    return copy;
  }

 private:
  void sink_it_(const spdlog::details::log_msg& given) override {
    if (current_dispatcher() == nullptr) return deliver(given);
    const string_view message(given.payload.data(), given.payload.size());
    std::string text = is_replayed(message) ? "" : context_prefix();
    append_on_one_line(text, message);
    spdlog::details::log_msg changed = given;
    changed.payload = text;
    deliver(changed);
  }

  void deliver(const spdlog::details::log_msg& message) {
    if (!courier_) return spdlog::logger::sink_it_(message);
    courier_->log(message.time, message.source, message.level, message.payload);
    if (should_flush_(message)) courier_->flush();
  }

  void flush_() override { courier_ ? courier_->flush() : spdlog::logger::flush_(); }

  const std::shared_ptr<spdlog::logger> courier_;
};

bool adds_context(const spdlog::logger& logger) noexcept { return typeid(logger) == typeid(context_logger); }

}  // namespace

std::string log_context() {
  std::string fields;
  if (const string_view name = current_task_name(); !name.empty()) append_field(fields, "task", name);
  const request_info* request = current_request();
  for (const auto& [key, text] : logged_values()) {
    append_field(fields, key, text);
    if (request != nullptr && key.data() == request_key.name().data()) {
      append_field(fields, "trace_id", request->trace.trace_id_text());
    }
  }
  return fields;
}

std::shared_ptr<spdlog::logger> with_log_context(const std::shared_ptr<spdlog::logger>& plain) {
  if (!plain) throw std::invalid_argument("heddle: there is no logger to add the context to: make one first");
  spdlog::logger& given = *plain;
  if (adds_context(given)) return plain;
  return std::make_shared<context_logger>(
      given, typeid(given) == typeid(spdlog::logger) ? nullptr : given.clone(given.name()));
}

void add_log_context() { spdlog::set_default_logger(with_log_context(spdlog::default_logger())); }

std::function<void(const http::request&, const http::summary&)> access_log(std::shared_ptr<spdlog::logger> logger) {
  return [logger = std::move(logger)](const http::request& ended, const http::summary& how) {
    spdlog::logger& out = logger ? *logger : *spdlog::default_logger_raw();
    if (!out.should_log(spdlog::level::info)) return;
    const string_view target = ended.target();
    std::string line = (adds_context(out) ? "" : context_prefix()) + ended.peer_address() + " ";
    append_quoted(line, std::string(ended.method()) + " " + std::string(target.substr(0, target.find('?'))));
    out.info("{} {} {}B {:.3f}ms{}", line, how.status, how.body_size,
             std::chrono::duration<double, std::milli>(how.duration).count(), how.complete ? "" : " incomplete");
  };
}

}  // namespace heddle::observe
