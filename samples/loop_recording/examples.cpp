#include "examples.hpp"

#include <heddle/dispatchers/loop_callbacks.hpp>

namespace {

using namespace std::chrono_literals;
using heddle::observe::loop_recorder;
using heddle::observe::loop_recording;

heddle::task<loop_recording> start_timer_end() {
  loop_recorder recorder("Start, set a timer, end");
  co_await heddle::with_scope([&](heddle::scope& s) {
    recorder.print("start");
    heddle::set_timeout(s, 10ms, [&] { recorder.print("timer"); });
    recorder.print("end");
  });
  co_return recorder.recording();
}

heddle::task<loop_recording> every_queue() {
  loop_recorder recorder("Timers, next ticks, microtasks and immediates");
  co_await heddle::with_scope([&](heddle::scope& s) {
    recorder.print("start");
    heddle::set_timeout(s, 5ms, [&] {
      recorder.print("timer");
      heddle::set_immediate(s, [&] { recorder.print("immediate from the timer"); });
      heddle::queue_microtask(s, [&] { recorder.print("microtask from the timer"); });
    });
    heddle::set_immediate(s, [&] { recorder.print("immediate"); });
    heddle::queue_microtask(s, [&] {
      recorder.print("first microtask");
      heddle::next_tick(s, [&] { recorder.print("tick from the microtask"); });
    });
    heddle::queue_microtask(s, [&] { recorder.print("second microtask"); });
    heddle::next_tick(s, [&] { recorder.print("tick"); });
    recorder.print("end");
  });
  co_return recorder.recording();
}

}  // namespace

heddle::task<std::vector<loop_recording>> record_examples() {
  std::vector<loop_recording> recordings;
  recordings.push_back(co_await start_timer_end());
  recordings.push_back(co_await every_queue());
  co_return recordings;
}
