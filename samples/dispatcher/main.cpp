// Runs a task on a dispatcher of our own, from which it visits a pool and a timer, and always comes back.

#include <heddle/heddle.hpp>

#include "worker_thread.hpp"

#include <print>

using namespace std::chrono_literals;

namespace {

void report(const char* step) { std::println("{} on {}", step, heddle::thread_name()); }

heddle::task<> draw_frame() {
  report("started");
  co_await heddle::with_context(heddle::cpu, [] { report("computed"); });
  co_await heddle::sleep_for(16ms);
  report("drawn");
}

}  // namespace

int main() {
  worker_thread renderer("renderer");
  heddle::run([&] { return heddle::with_context(renderer, draw_frame); });
}
