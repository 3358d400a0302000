#include <heddle/dispatchers/loop_group.hpp>

#include <heddle/errors.hpp>

#include "../threads/start_thread.hpp"

#include <mutex>
#include <stdexcept>
#include <utility>
#include <vector>

namespace heddle {

struct loop_group::members {
  struct member {
    std::atomic<event_loop*> running{nullptr};
    std::unique_ptr<event_loop> loop;  // Kept after shutdown, so that a reference to it leads to an error.
    std::thread thread;
  };

  explicit members(loop_group_options given)
      : options(std::move(given)), all(options.loops != 0 ? options.loops : usable_cpus()) {}

  const loop_group_options options;
  std::vector<member> all;
  std::atomic<std::size_t> turn{0};
  std::mutex mutex;
  bool stopped = false;
  std::mutex shutdown_mutex;
};

loop_group::loop_group(loop_group_options options) : members_(std::make_unique<members>(std::move(options))) {}

loop_group::~loop_group() { shutdown(); }

std::size_t loop_group::size() const noexcept { return members_->all.size(); }

event_loop& loop_group::at(std::size_t index) {
  if (index >= size()) {
    throw std::out_of_range("heddle: there is no loop " + std::to_string(index) + " in a group of " +
                            std::to_string(size()));
  }
  members::member& wanted = members_->all[index];
  if (event_loop* running = wanted.running.load(std::memory_order_acquire)) return *running;

  const std::lock_guard held(members_->mutex);
  if (members_->stopped) throw closed_error("heddle: these loops have shut down, and take no new work");
  if (!wanted.loop) {
    auto made = std::make_unique<event_loop>(members_->options.name + "-" + std::to_string(index));
    wanted.thread = detail::start_thread(members_->options.start_thread, made->name(),
                                         [host = made.get(), stalls = members_->options.stalls] { host->run(stalls); });
    wanted.loop = std::move(made);
    wanted.running.store(wanted.loop.get(), std::memory_order_release);
  }
  return *wanted.loop;
}

event_loop& loop_group::next() { return at(members_->turn.fetch_add(1, std::memory_order_relaxed) % size()); }

std::vector<event_loop*> loop_group::started() const {
  std::vector<event_loop*> loops;
  for (const members::member& each : members_->all) {
    if (event_loop* running = each.running.load(std::memory_order_acquire)) loops.push_back(running);
  }
  return loops;
}

void loop_group::shutdown() noexcept {
  const std::lock_guard only_one(members_->shutdown_mutex);
  {
    // Not held while joining: a loop's last steps may still ask for another loop.
    const std::lock_guard held(members_->mutex);
    members_->stopped = true;
  }
  for (members::member& each : members_->all) {
    if (each.running.exchange(nullptr) == nullptr) continue;
    each.loop->close();
    each.loop->stop();
    detail::join_thread(each.thread, *each.loop);
  }
}

}  // namespace heddle
