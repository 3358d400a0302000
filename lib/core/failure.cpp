#include <heddle/failure.hpp>

#include <heddle/code_location.hpp>
#include <heddle/detail/fork.hpp>
#include <heddle/environment.hpp>
#include <heddle/owned_scope.hpp>

#include "job_extras.hpp"
#include "thread.hpp"

#include <cxxabi.h>
#include <spdlog/spdlog.h>

#include <cstdio>
#include <cstdlib>
#include <memory>

namespace heddle {

namespace {

std::string type_name(const std::type_info& type) {
  const std::unique_ptr<char, void (*)(void*)> readable(abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr),
                                                        std::free);
  return readable ? readable.get() : type.name();
}

std::string label_in(const detail::ambient* context, const detail::job_core& of, std::source_location function = {}) {
  if (const std::string_view name = detail::name_in(context); !name.empty()) return std::string(name);
  return detail::function_name(function.line() != 0 ? function : of.origin.load(), of.callable_type());
}

// Signatures and lines of heddle's own code would bury the ancestors that the reader knows.
std::string ancestor_label(const detail::ambient* context, const detail::job_core& of) {
  const std::source_location origin = of.origin.load();
  const bool is_heddles = inside_heddle(origin) || of.callable_type() == typeid(owned_scope);
  if (is_heddles && detail::name_in(context).empty()) return job_title(origin, of.callable_type(), {});
  return label_in(context, of);
}

void send_to(const error_handler& handler, const unhandled_failure& failure) noexcept {
  try {
    handler(failure);
  } catch (...) {
    try {
      log_failure(failure);
      log_failure({std::current_exception(), "the error handler", {}});
    } catch (...) {  // NOLINT(bugprone-empty-catch): there is nobody left to tell.
    }
  }
}

}  // namespace

std::string describe(const std::exception_ptr& error) {
  if (!error) return "no error";
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& caught) {
    return caught.what();
  } catch (const char* text) {
    return text;
  } catch (const std::string& text) {
    return text;
  } catch (...) {
    return "an exception of type " + type_name(*abi::__cxa_current_exception_type());
  }
}

void append_escaped(std::string& out, std::string_view text) {
  for (const char character : text) {
    const auto code = static_cast<unsigned char>(character);
    if (character == '\\') {
      out += "\\\\";
    } else if (code < 0x20 || code == 0x7f) {
      constexpr std::string_view digits = "0123456789abcdef";
      out += {'\\', 'x', digits[code / 16], digits[code % 16]};
    } else {
      out += character;
    }
  }
}

void log_failure(const unhandled_failure& failure) {
  std::string line = "heddle: unhandled failure in " + failure.task + ": " + describe(failure.error);
  for (const std::string& ancestor : failure.ancestry) line += " <- " + ancestor;
  std::string escaped;
  append_escaped(escaped, line);
  spdlog::error("{}", escaped);
}

void report_failure(std::exception_ptr error) noexcept {
  if (const detail::job_core* running = detail::running_job()) return detail::report(error, *running);
  send_to(log_failure, {std::move(error), "plain code", {}});
}

namespace detail {

std::string function_name(std::source_location origin, const std::type_info& callable) {
  if (origin.line() == 0) return callable == typeid(fork) ? "a child of when_all" : type_name(callable);
  return describe(origin);
}

std::string label(const job_core& of) { return label_in(of.ambient, of); }

failure_report::failure_report(std::exception_ptr error, const job_core& failed, std::source_location function)
    : failure{std::move(error), label_in(failed.ambient, failed, function), {}},
      handler(failed.ambient->runtime->on_error()) {
  // The ancestors may be running, so read only what is fixed while they have children. The root has no name.
  for (nursery* parent = failed.parent; parent != nullptr && parent->host().parent != nullptr;
       parent = parent->host().parent) {
    failure.ancestry.push_back(ancestor_label(parent->state().inherited, parent->host()));
  }
}

void failure_report::send() const noexcept { send_to(*handler, failure); }

void report(const std::exception_ptr& error, const job_core& failed, std::source_location function) noexcept {
  try {
    failure_report(error, failed, function).send();
  } catch (const std::bad_alloc&) {
    send_to(*failed.ambient->runtime->on_error(), {error, {}, {}});
  }
}

}  // namespace detail

void log_warning(std::string_view text) noexcept { spdlog::warn("{}", text); }

void stop_program(std::string_view why) noexcept {
  // The default logger may be asynchronous, or silenced.
  std::fwrite(why.data(), 1, why.size(), stderr);
  std::fputc('\n', stderr);
  std::abort();
}

}  // namespace heddle
