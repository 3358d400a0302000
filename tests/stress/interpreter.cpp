#include "interpreter.hpp"

#include <heddle/job_tree.hpp>

#include <chrono>
#include <memory>
#include <stop_token>

namespace stress {

using heddle::task;

namespace {

constexpr heddle::context_key<unsigned> value_key{"value"};

/// Out of line, so that the thread-local's address is not kept across a suspension.
[[gnu::noinline]] bool thread_is(const std::string& prefix) {
  thread_local const std::string name = heddle::thread_name();
  return name.starts_with(prefix);
}

std::chrono::microseconds brief(unsigned dice) { return std::chrono::microseconds(1 + dice / 64 % 1500); }

/// Awaits `wait()`, unless that takes long.
template <class Wait>
task<> briefly(unsigned dice, Wait wait) {
  try {
    co_await heddle::with_timeout(brief(dice), wait);
  } catch (const heddle::timeout_error&) {  // NOLINT(bugprone-empty-catch): it had no partner.
  }
}

}  // namespace

void stage::hear(const std::exception_ptr& error) noexcept {
  if (ledger::hear(error)) return;
  try {
    std::rethrow_exception(error);
  } catch (const std::bad_alloc&) {
    out_of_memory.add(1);
  } catch (const heddle::closed_error&) {
    refused.add(1);
  } catch (...) {
    other_failures.add(1);
  }
}

/// Stands in a frame, and checks where that is destroyed.
class interpreter::witness {
 public:
  witness(interpreter& run, const site& here) noexcept : run_(run), here_(here), alive_(run.books_.frames) {
    run.check_site(here);
  }
  witness(const witness&) = delete;
  witness& operator=(const witness&) = delete;
  ~witness() { run_.check_site(here_); }

 private:
  interpreter& run_;
  site here_;
  ledger::token alive_;
};

void interpreter::check_site(const site& here) noexcept {
  books_.expect(heddle::current_dispatcher() == here.at->where && thread_is(here.at->threads),
                "a task resumes, and is destroyed, on its own dispatcher");
  books_.expect(value_key.get() != nullptr && *value_key.get() == here.value, "a task keeps its own context");
}

heddle::context interpreter::move(site& here, unsigned dice) const {
  if (dice % 3 != 0) here.at = &stage_.places[dice / 3 % stage_.places.size()];
  here.value = dice;
  return *here.at->where + value_key(dice);
}

task<> interpreter::run() {
  try {
    const statement first{action::hop, static_cast<unsigned>(seed_ % 1000 * 3 + 1), {}};
    co_await hop(first, {}, [this](site there) { return open_scope(program_, false, there); });
  } catch (...) {
    stage_.hear(std::current_exception());
  }
}

std::string interpreter::audit() {
  const std::string broken = books_.audit();
  return broken.empty() ? broken : "program " + std::to_string(seed_) + " broke the rule that " + broken;
}

task<> interpreter::execute(const sequence& program, site here) {
  const witness frame(*this, here);
  for (const statement& step : program) {
    stage_.on_statement();
    co_await perform(step, here);
    check_site(here);
  }
}

task<> interpreter::perform(const statement& step, site here) {
  const auto block = [&](std::size_t index) { return execute(step.blocks[index], here); };
  const auto first = [&] { return block(0); };
  const unsigned dice = step.dice;
  switch (step.what) {
    case action::yield:
      co_return co_await heddle::yield();
    case action::sleep:
      co_return co_await heddle::sleep_for(brief(dice));
    case action::compute: {
      const std::stop_callback on_stop(heddle::current_stop_token(), [] {});
      for (unsigned round = dice % 2000; round != 0; --round) heddle::throw_if_cancelled();
      co_return;
    }
    case action::fail:
      books_.fail();
    case action::give_up:
      co_return co_await heddle::end_as_cancelled();
    case action::send:
    case action::receive:
      co_return co_await transfer(dice, step.what == action::send, here);
    case action::exchange: {
      const auto receive = [&](site there) { return transfer(dice, false, there); };
      co_await heddle::when_all(transfer(dice, true, here), hop(step, here, receive));
      co_return;
    }
    case action::callback:
      co_return co_await await_callback(dice, here);
    case action::inspect:
      books_.expect(heddle::list_jobs(heddle::environment::current()->root()).size() >= 3, "the tree holds every job");
      co_return;
    case action::scope:
    case action::supervisor:
      co_return co_await open_scope(step.blocks[0], step.what == action::supervisor, here);
    case action::launch:
    case action::await:
    case action::stop:
      co_return co_await run_child(step, here);
    case action::background:
      co_return co_await run_in_background(step, here);
    case action::hop:
      co_return co_await hop(step, here, [&](site there) { return execute(step.blocks[0], there); });
    case action::timeout:
      co_return co_await heddle::with_timeout(brief(dice), first);
    case action::shield:
      co_return co_await heddle::non_cancellable([&] {
        books_.expect(!heddle::is_cancelled(), "no cancellation passes a shield");
        return first();
      });
    case action::recover:
      try {
        co_await first();
      } catch (...) {
        stage_.hear(std::current_exception());
      }
      co_return;
    case action::lock:
      co_return co_await hold_lock(step, here);
    case action::finally: {
      const auto owing = [&](long amount, std::size_t index) {
        return [&, amount, index] {
          books_.cleanups_owed.add(amount);
          return block(index);
        };
      };
      co_return co_await heddle::finally(owing(1, 0), owing(-1, 1));
    }
    case action::all: {
      const auto each = [&](const sequence& child) { return execute(child, here); };
      if (dice % 2 == 0) co_return co_await heddle::when_all(step.blocks, each, 2 + dice / 2 % 2);
      co_await heddle::when_all(block(0), block(1), block(2));
      co_return;
    }
    case action::any:
      co_return co_await race(step, here);
  }
}

task<> interpreter::open_scope(const sequence& body, bool supervises, site here) {
  /// Checks, when it is destroyed, that the scope has no child left.
  struct outlives {
    ~outlives() { books.expect(excused || children.get() == 0, rule); }
    ledger& books;
    ledger::count& children;
    const char* rule;
    bool excused = false;
  };

  ledger::count children;
  const outlives whole{books_, children, "no child outlives its scope"};
  const auto run_body = [&](heddle::scope& opened) -> task<> {
    here = {&opened, &children, &here, here.at, here.value};
    outlives locals{books_, children, "a cancelled body unwinds after its children"};
    try {
      co_await execute(body, here);
    } catch (...) {
      locals.excused = true;
      throw;
    }
    locals.excused = true;
  };
  if (supervises) co_return co_await heddle::with_supervisor(run_body);
  co_await heddle::with_scope(run_body);
}

task<> interpreter::run_child(const statement& step, site here) {
  site there = here;
  const heddle::context where = move(there, step.dice);
  heddle::scope& parent = *here.nearest;
  const auto child = [&] {
    return [this, &step, there, held = ledger::token(*here.children)] { return execute(step.blocks[0], there); };
  };

  if (step.what == action::await) co_return co_await parent.async(where, child());
  if (step.what == action::launch) {
    if (step.dice % 8 == 0) {
      parent.launch_daemon(where, child());
    } else if (step.dice % 8 < 3) {
      parent.launch_inline(where, child());
    } else if (step.dice % 8 < 5) {
      // No context of its own and nothing to destroy, which is the quickest way through the core.
      parent.launch([this, &step, inherited = *here.opened_at] { return execute(step.blocks[0], inherited); });
    } else {
      parent.launch(where, child());
    }
    co_return;
  }

  const heddle::job victim = parent.launch(where, child());
  parent.launch(move(there, step.dice / 16), [victim] { victim.cancel(); });
  co_await victim.join();
  books_.expect(victim.done(), "join waits for the end");
}

task<> interpreter::run_in_background(const statement& step, site here) {
  site there = here;
  const auto owner = std::make_shared<heddle::owned_scope>(move(there, step.dice));
  owner->launch([this, &step, there, owner] { return open_scope(step.blocks[0], false, there); });
  if (step.dice % 4 == 0) co_await owner->close();
  if (step.dice % 4 == 1) co_await owner->drain();
}

task<> interpreter::hop(const statement& step, site here, std::function<task<>(site)> work) {
  const heddle::context where = move(here, step.dice);
  co_await heddle::with_context(where, [&] { return work(here); });
}

task<> interpreter::race(const statement& step, site here) {
  const auto runner = [&](const sequence& block) -> task<long> {
    co_await execute(block, here);
    books_.results_owed.add(1);
    co_return 1;
  };
  const auto results = co_await heddle::when_any(step.blocks, runner);
  for (const std::optional<long>& result : results) books_.results_owed.add(-result.value_or(0));
}

task<> interpreter::hold_lock(const statement& step, site here) {
  ledger::guarded& lock = books_.locks[step.dice % books_.locks.size()];
  heddle::lock_guard guard;
  co_await briefly(step.dice, [&]() -> task<> { guard = co_await lock.mutex.lock(); });
  if (!guard.owns_lock()) co_return;

  books_.expect(!std::exchange(lock.taken, true), "a lock has one holder");
  const std::unique_ptr<bool, void (*)(bool*)> leave(&lock.taken, [](bool* taken) { *taken = false; });
  co_await execute(step.blocks[0], here);
}

task<> interpreter::transfer(unsigned dice, bool sends, site here) {
  const witness frame(*this, here);
  heddle::channel<ledger::item>& channel = books_.channels[dice % books_.channels.size()];
  co_await briefly(dice, [&]() -> task<> {
    if (sends) {
      co_await channel.send(ledger::item{ledger::token(books_.items), dice});
      books_.in_transit.add(dice);
    } else {
      const std::optional<ledger::item> received = co_await channel.receive();
      books_.in_transit.add(-received->value);
    }
  });
}

task<> interpreter::await_callback(unsigned dice, site here) {
  const auto start = [&](const heddle::continuation<long>& reply) {
    const auto owner = std::make_shared<heddle::owned_scope>(move(here, dice));
    const heddle::job replier = owner->launch([this, reply, owner] { books_.results_owed.add(reply.resume(1)); });
    return [replier] { replier.cancel(); };
  };
  long received = 0;
  try {
    if (dice % 2 == 0) {
      received = co_await heddle::from_callback<long>(start);
    } else {
      received = co_await heddle::from_callback<long>(heddle::abandon_on_cancel, start);
    }
  } catch (const heddle::dropped_continuation&) {  // NOLINT(bugprone-empty-catch): shutdown reached the replier first.
  }
  books_.results_owed.add(-received);
}

}  // namespace stress
