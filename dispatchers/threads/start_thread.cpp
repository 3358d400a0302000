#include "start_thread.hpp"

#include <heddle/errors.hpp>
#include <heddle/failure.hpp>

#include <system_error>
#include <utility>

namespace heddle::detail {

std::thread start_thread(const thread_starter& starter, std::string name, std::function<void()> body) {
  std::function<void()> named = [name, body = std::move(body)] {
    set_thread_name(name);
    body();
  };
  try {
    return starter ? starter(std::move(named)) : std::thread(std::move(named));
  } catch (const std::system_error& refusal) {
    throw std::system_error(refusal.code(),
                            "heddle: cannot start " + name + ": raise the process's limit on threads or on memory");
  }
}

void join_thread(std::thread& thread, const dispatcher& owner) noexcept {
  if (thread.get_id() == std::this_thread::get_id()) {
    stop_program("heddle: " + owner.name() + " cannot be stopped from its own thread: let something outside own it");
  }
  if (thread.joinable()) thread.join();
}

void refuse_work(const dispatcher& closed) {
  throw closed_error("heddle: " + closed.name() + " has shut down, and takes no new work");
}

}  // namespace heddle::detail
