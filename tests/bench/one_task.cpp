// What the compile-time row compiles. peers/asio_one_task.cpp is the same program.

#include <heddle/heddle.hpp>

heddle::task<int> answer() {
  co_await heddle::sleep_for(std::chrono::milliseconds(1));
  co_return 42;
}

int main() { return heddle::run(answer) == 42 ? 0 : 1; }
