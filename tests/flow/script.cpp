#include "script.hpp"

#include <heddle/dispatchers/event_loop.hpp>
#include <heddle/dispatchers/runtime.hpp>
#include <heddle/time.hpp>

#include <sstream>

namespace script {

using namespace heddle;
using std::chrono::milliseconds;

namespace {

std::string notes;
const virtual_clock* time_source = nullptr;

flow<int> follow(const std::string& steps, const std::string& name) {
  struct watcher {
    ~watcher() {
      if (!ended && !name.empty()) note(name + "-stopped");
    }
    const std::string& name;
    bool ended = false;
  } stop{name};

  std::istringstream words(steps);
  for (std::string word; words >> word;) {
    if (word[0] == '+') {
      co_await sleep_for(milliseconds(std::stoi(word)));
    } else if (word[0] == '!') {
      stop.ended = true;
      throw std::runtime_error(word.substr(1));
    } else {
      co_yield std::stoi(word);
    }
  }
  stop.ended = true;
}

}  // namespace

void note(const std::string& text) {
  const auto time = std::chrono::duration_cast<milliseconds>(time_source->now().time_since_epoch()).count();
  notes += (notes.empty() ? "" : " ") + text + (time != 0 ? "@" + std::to_string(time) : "");
}

std::string run(const std::function<task<>()>& test) {
  virtual_clock clock;
  time_source = &clock;
  notes.clear();
  heddle::run(
      {.on_error = [](const unhandled_failure& lost) { note("reported:" + describe(lost.error)); }, .clock = &clock},
      [&] { return test(); });
  time_source = nullptr;
  return notes;
}

task<> watch(flow<int> items, milliseconds pace) {
  try {
    co_await items.collect([pace](int item) -> task<> {
      note(std::to_string(item));
      if (pace != milliseconds::zero()) co_await sleep_for(pace);
    });
    note("end");
  } catch (const std::exception& error) {
    note(std::string("failed:") + error.what());
  }
}

std::string play(flow<int> items, milliseconds pace) {
  return run([&] { return watch(std::move(items), pace); });
}

flow<int> emits(std::string steps, std::string name) { return make_flow(follow, std::move(steps), std::move(name)); }

std::string message_of(const std::function<void()>& fn) {
  try {
    fn();
  } catch (const std::exception& error) {
    return error.what();
  }
  return {};
}

}  // namespace script
