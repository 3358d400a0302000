// Chrome's trace event format, written directly: traces must not need a JSON library, and can have a million slices.

#include <heddle/observe/trace.hpp>

#include <algorithm>
#include <format>
#include <string_view>

namespace heddle::observe {

namespace {

/// The length of the UTF-8 character of several bytes that `text` starts with, or zero if it starts with none.
std::size_t character_size(std::string_view text) noexcept {
  const auto byte = [&](std::size_t at) { return at < text.size() ? static_cast<unsigned char>(text[at]) : 0U; };
  const unsigned lead = byte(0);
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const std::size_t size = lead < 0xe0 ? 2 : (lead < 0xf0 ? 3 : 4);
  // The second byte's range rules out overlong forms, surrogates and what is beyond Unicode.
  const unsigned lowest = lead == 0xe0 ? 0xa0 : (lead == 0xf0 ? 0x90 : 0x80);
  const unsigned highest = lead == 0xed ? 0x9f : (lead == 0xf4 ? 0x8f : 0xbf);
  if (byte(1) < lowest || byte(1) > highest) return 0;
  for (std::size_t at = 2; at < size; ++at) {
    if ((byte(at) & 0xc0U) != 0x80) return 0;
  }
  return size;
}

std::string json_string(std::string_view text) {
  std::string out = "\"";
  for (std::size_t size = 1; !text.empty(); text.remove_prefix(std::max<std::size_t>(size, 1))) {
    const auto code = static_cast<unsigned char>(text.front());
    size = code < 0x80 ? 1 : character_size(text);
    if (code < 0x20) {
      out += std::format("\\u{:04x}", code);
    } else {
      if (code == '"' || code == '\\') out += '\\';
      out += size != 0 ? text.substr(0, size) : "\\ufffd";
    }
  }
  return out + '"';
}

std::string microseconds(duration span) { return std::format("{}.{:03}", span.count() / 1000, span.count() % 1000); }

/// Begins an event, and leaves its object open.
void open_event(std::string& out, char phase, std::size_t thread, duration time, std::string_view name) {
  out += out.back() == '[' ? "\n" : ",\n";
  out += std::format(R"({{"ph":"{}","cat":"heddle","pid":1,"tid":{},"ts":{},"name":{})", phase, thread + 1,
                     microseconds(time), json_string(name));
}

void write_slice(std::string& out, const trace_step& step, const trace_task& task) {
  open_event(out, 'X', step.thread, step.begin, task.name.empty() ? task.function : task.name);
  out +=
      std::format(R"(,"dur":{},"args":{{"task":{},"function":{},"queued_us":{})", microseconds(step.end - step.begin),
                  step.task, json_string(task.function), microseconds(step.begin - step.ready));
  if (task.request != 0) out += R"(,"request_id":)" + json_string(task.request_id);
  if (*step.waited_for != '\0') out += R"(,"waited_for":)" + json_string(step.waited_for);
  if (step.resumed_at.line() != 0) {
    out += R"(,"resumed_at":)" + json_string(std::format("{}:{}", step.resumed_at.file_name(), step.resumed_at.line()));
  }
  out += "}}";
}

/// Each end of an arrow binds to the slice that is open at its time.
void write_arrow(std::string& out, std::size_t id, const trace_step& from, const trace_step& to) {
  const duration leaves = std::max(from.begin, std::min(to.ready, from.end - duration(1)));
  const char* name = from.task == to.task ? "hop" : "wake";
  open_event(out, 's', from.thread, leaves, name);
  out += R"(,"id":)" + std::to_string(id) + "}";
  open_event(out, 'f', to.thread, to.begin, name);
  out += R"(,"bp":"e","id":)" + std::to_string(id) + "}";
}

}  // namespace

std::string to_perfetto_json(const trace& recorded) {
  std::string out = R"({"displayTimeUnit":"ns","traceEvents":[)";
  for (std::size_t thread = 0; thread < recorded.threads.size(); ++thread) {
    open_event(out, 'M', thread, {}, "thread_name");
    out += R"(,"args":{"name":)" + json_string(recorded.threads[thread]) + "}}";
  }
  std::size_t arrows = 0;
  for (const trace_step& step : recorded.steps) {
    write_slice(out, step, recorded.tasks[step.task]);
    for (const auto& source : {step.previous, step.cause != step.previous ? step.cause : std::nullopt}) {
      if (source && recorded.steps[*source].thread != step.thread) {
        write_arrow(out, ++arrows, recorded.steps[*source], step);
      }
    }
  }
  return out + "\n]}\n";
}

}  // namespace heddle::observe
