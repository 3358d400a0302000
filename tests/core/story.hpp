#pragma once

#include <heddle/heddle.hpp>

#include <doctest/doctest.h>

#include <exception>
#include <mutex>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

using namespace std::chrono_literals;
using heddle::scope;
using heddle::sleep_for;
using heddle::task;

/// Runs a test in virtual time, and writes down what happens as "EVENT@MILLISECOND".
/// Unhandled failures are events too: "reported:MESSAGE".
class story {
 public:
  /// Gives the events, and last "threw:MESSAGE" if `body` did.
  std::string run(const std::function<task<>()>& body);

  /// Launches `body`, cancels it after `delay`, joins it, and notes the state that it ended in.
  std::string cancel_after(std::chrono::milliseconds delay, const std::function<task<>()>& body);

  void note(const std::string& event);

  /// Notes its name when destroyed, with "!" if a guard would roll back then.
  class witness {
   public:
    witness(story& teller, std::string name) : teller_(&teller), name_(std::move(name)) {}
    witness(witness&& other) noexcept : teller_(std::exchange(other.teller_, nullptr)), name_(std::move(other.name_)) {}
    witness& operator=(witness&&) = delete;
    ~witness() {
      if (teller_ != nullptr) teller_->note("~" + name_ + (std::uncaught_exceptions() > 0 ? "!" : ""));
    }

   private:
    story* teller_;
    std::string name_;
  };
  witness watch(std::string name) { return {*this, std::move(name)}; }

  /// Sleeps, then notes `name`.
  task<> note_after(std::chrono::milliseconds delay, std::string name);
  /// The same under a shield.
  task<> insist(std::chrono::milliseconds delay, std::string name);

  std::vector<heddle::unhandled_failure> reported;

 private:
  heddle::virtual_clock clock_;
  std::mutex mutex_;
  std::string events_;
};

task<int> value_after(std::chrono::milliseconds delay, int value);
task<int> fail_after(std::chrono::milliseconds delay, std::string message);

/// Collects what goes through spdlog's default logger while it lives.
class captured_log {
 public:
  captured_log();
  captured_log(const captured_log&) = delete;
  captured_log& operator=(const captured_log&) = delete;
  ~captured_log();

  [[nodiscard]] std::string text() const;

 private:
  struct parts;
  std::unique_ptr<parts> parts_;
};

/// Runs `body` in a child process. Gives what it wrote to standard error if it aborted, and "survived" if not.
std::string last_words(const std::function<void()>& body);
