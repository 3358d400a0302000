#include <heddle/http/events.hpp>
#include <heddle/scope.hpp>
#include <heddle/sync/mutex.hpp>
#include <heddle/time.hpp>

#include <stdexcept>

namespace heddle::http {
namespace {

void append_event_field(std::string& out, std::string_view field, std::string_view value) {
  out.append(field).append(": ").append(value) += '\n';
}

void append_label(std::string& out, std::string_view field, std::string_view value) {
  if (value.find_first_of(std::string_view("\r\n\0", 3)) != std::string_view::npos) {
    throw std::invalid_argument("heddle: an event's name or id holds a line break or a NUL: put such text in its data");
  }
  if (!value.empty()) append_event_field(out, field, value);
}

std::string format(const event& sent) {
  std::string out;
  append_label(out, "event", sent.name);
  append_label(out, "id", sent.id);
  if (sent.retry) append_event_field(out, "retry", std::to_string(sent.retry->count()));
  for (std::string_view rest = sent.data;;) {
    const std::size_t end = rest.find_first_of("\r\n");
    append_event_field(out, "data", rest.substr(0, end));
    if (end == std::string_view::npos) return out + '\n';
    rest.remove_prefix(end + (rest.substr(end).starts_with("\r\n") ? 2 : 1));
  }
}

task<> send_events(flow<event>& source, duration heartbeat, body_writer& out) {
  mutex turn;
  const auto write = [&](std::string text) -> task<> {
    const auto held = co_await turn.lock();
    co_await out.write(text);
  };
  // The head goes at once, so that the client knows that it is connected.
  co_await out.write({});
  co_await with_scope([&](scope& stream) {
    stream.launch_daemon([&]() -> task<> {
      while (heartbeat > duration::zero()) {
        co_await sleep_for(heartbeat);
        co_await write(":\n\n");
      }
    });
    return source.collect([&](const event& next) { return write(format(next)); });
  });
}

}  // namespace

response events(flow<event> source, duration heartbeat) {
  response answer = stream("text/event-stream", [held = std::move(source), heartbeat](body_writer& out) mutable {
    return send_events(held, heartbeat, out);
  });
  answer.headers.add("Cache-Control", "no-cache");
  answer.headers.add("X-Accel-Buffering", "no");  // or nginx holds events back until its buffer is full
  return answer;
}

}  // namespace heddle::http
