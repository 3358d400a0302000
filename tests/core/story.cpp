#include "story.hpp"

#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <mutex>

std::string story::run(const std::function<task<>()>& body) {
  auto on_error = [this](const heddle::unhandled_failure& failure) {
    note("reported:" + heddle::describe(failure.error));
    const std::lock_guard held(mutex_);
    reported.push_back(failure);
  };
  try {
    heddle::run({.on_error = on_error, .clock = &clock_}, body);
  } catch (const std::exception& error) {
    note(std::string("threw:") + error.what());
  }
  return events_;
}

std::string story::cancel_after(std::chrono::milliseconds delay, const std::function<task<>()>& body) {
  return run([&] {
    return heddle::with_supervisor([&](scope& s) -> task<> {
      const heddle::job child = s.launch(body);
      co_await sleep_for(delay);
      child.cancel();
      co_await child.join();
      note(heddle::to_string(child.state()));
    });
  });
}

void story::note(const std::string& event) {
  const std::lock_guard held(mutex_);
  events_ += (events_.empty() ? "" : " ") + event + "@" + std::to_string(clock_.now().time_since_epoch() / 1ms);
}

task<> story::note_after(std::chrono::milliseconds delay, std::string name) {
  co_await sleep_for(delay);
  note(name);
}

task<> story::insist(std::chrono::milliseconds delay, std::string name) {
  co_await heddle::non_cancellable([&] { return note_after(delay, name); });
}

task<int> value_after(std::chrono::milliseconds delay, int value) {
  co_await sleep_for(delay);
  co_return value;
}

task<int> fail_after(std::chrono::milliseconds delay, std::string message) {
  co_await sleep_for(delay);
  throw std::runtime_error(message);
}

namespace {

class text_sink final : public spdlog::sinks::base_sink<std::mutex> {
 public:
  std::string text() {
    const std::lock_guard held(mutex_);
    return lines_;
  }

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    lines_.append(line.data(), line.size());
  }
  void flush_() override {}

  std::string lines_;
};

}  // namespace

struct captured_log::parts {
  std::shared_ptr<text_sink> sink = std::make_shared<text_sink>();
  std::shared_ptr<spdlog::logger> before = spdlog::default_logger();
};

captured_log::captured_log() : parts_(std::make_unique<parts>()) {
  spdlog::set_default_logger(std::make_shared<spdlog::logger>("captured", parts_->sink));
}

captured_log::~captured_log() { spdlog::set_default_logger(parts_->before); }

std::string captured_log::text() const { return parts_->sink->text(); }

std::string last_words(const std::function<void()>& body) {
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  const pid_t child = fork();
  if (child == 0) {
    std::signal(SIGABRT, SIG_DFL);
    dup2(ends[1], STDERR_FILENO);
    body();
    _exit(0);
  }
  close(ends[1]);
  std::string words;
  for (char letter = 0; read(ends[0], &letter, 1) == 1;) words += letter;
  close(ends[0]);
  int status = 0;
  waitpid(child, &status, 0);
  return WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT ? words : "survived";
}
