#pragma once

#include <heddle/heddle.hpp>

#include <doctest/doctest.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>

using heddle::task;
using namespace std::chrono_literals;

using step = std::function<task<>()>;

/// A machine under load may stall a loop, which is not what these tests are about.
inline void on_loop(const step& body) {
  heddle::run({.loops = 2, .cpu_threads = 2, .stall_warning = heddle::duration::max()}, body);
}

inline task<> together(step first, step second) {
  co_await heddle::with_scope([&](heddle::scope& s) {
    s.launch(first);
    s.launch(second);
  });
}

inline task<> within(heddle::context where, step body) {
  return heddle::with_context(std::move(where), std::move(body));
}

/// Runs `background` until `body` has ended, then cancels it and waits for it.
inline task<> cancelled_after(step background, step body) {
  co_await heddle::with_scope([&](heddle::scope& s) {
    s.launch_daemon(background);
    return body();
  });
}

/// Waits for something in another process, which sends no news.
inline task<> eventually(std::function<task<bool>()> holds) {
  while (!co_await holds()) co_await heddle::sleep_for(2ms);
}

/// The `Error` that `work` throws. The test fails if there is none.
template <class Error, class T>
task<Error> failure_of(task<T> work) {
  try {
    co_await std::move(work);
  } catch (const Error& thrown) {
    co_return thrown;
  }
  throw std::logic_error("nothing was thrown");
}

inline bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }
