// Exits 0 if destroying a suspended coroutine destroys a structured binding of a co_await result.
// That is how heddle cancels a task, so a compiler that skips it would leak locks, sockets and memory.
// GCC bug 124584 reads an uninitialised flag there, so an unoptimised build may pass by luck: build this with -O2.
#include <coroutine>
#include <exception>
#include <tuple>
#include <utility>

namespace {

int alive = 0;

struct counted {
  counted() { ++alive; }
  counted(const counted&) { ++alive; }
  ~counted() { --alive; }
};

struct aggregate {
  counted first;
  counted second;
};

template <typename T>
struct ready : std::suspend_never {
  T await_resume() { return {}; }
};

struct frame {
  struct promise_type {
    frame get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };
  std::coroutine_handle<> handle;
};

template <typename T>
frame bind_and_wait() {
  [[maybe_unused]] auto [first, second] = co_await ready<T>{};
  co_await std::suspend_always{};
}

template <typename T>
bool binding_is_destroyed() {
  const frame waiting = bind_and_wait<T>();
  const int held = alive;
  waiting.handle.destroy();
  return held == 2 && alive == 0;
}

}  // namespace

int main() { return binding_is_destroyed<std::tuple<counted, counted>>() && binding_is_destroyed<aggregate>() ? 0 : 1; }
