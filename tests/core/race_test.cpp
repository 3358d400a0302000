// Real threads race completion, cancellation, timeout and failure. Every token must be accounted for.

#include "story.hpp"

#include <heddle/biased_mutex.hpp>

#include <atomic>
#include <random>
#include <thread>

namespace {

struct tally {
  std::atomic<int> accepted = 0;
  std::atomic<int> received = 0;
  std::atomic<int> thrown = 0;
  std::atomic<int> heard = 0;
  std::atomic<int> frames = 0;
  std::atomic<int> misplaced = 0;
};

struct planted : std::exception {};

task<> contender(tally& counts, heddle::owned_scope& completers, unsigned dice) {
  ++counts.frames;
  auto leave = [here = heddle::current_dispatcher()](tally* on) {
    --on->frames;
    if (heddle::current_dispatcher() != here) ++on->misplaced;
  };
  const std::unique_ptr<tally, decltype(leave)> alive(&counts, leave);

  auto start = [&](const heddle::continuation<int>& k) {
    completers.launch([&counts, k] { counts.accepted += k.resume(1) ? 1 : 0; });
  };
  if (dice % 2 == 0) {
    counts.received += co_await heddle::from_callback<int>(start);
  } else {
    counts.received += co_await heddle::from_callback<int>(heddle::abandon_on_cancel, start);
  }
  if (dice % 5 == 0) {
    ++counts.thrown;
    throw planted();
  }
  if (dice % 61 == 0) co_await sleep_for(1ms);
}

task<> one_round(tally& counts, heddle::owned_scope& completers, unsigned seed) {
  std::minstd_rand random(seed + 1);
  auto anywhere = [&] { return std::array{heddle::loop, heddle::cpu, heddle::blocking}[random() % 3]; };
  auto body = [&](scope& s) {
    for (int i = 0; i < 4; ++i) {
      const heddle::job child = s.launch(anywhere(), [&, where = anywhere(), dice = static_cast<unsigned>(random())] {
        return heddle::with_context(where, [&] {
          return heddle::when_all(contender(counts, completers, dice), contender(counts, completers, dice / 7));
        });
      });
      if (random() % 3 == 0) s.launch(anywhere(), [child] { child.cancel(); });
    }
  };
  try {
    co_await heddle::with_context(anywhere(),
                                  [&] { return heddle::with_timeout(1us, [&] { return heddle::with_scope(body); }); });
  } catch (const planted&) {
    ++counts.heard;
  } catch (const heddle::timeout_error&) {  // NOLINT(bugprone-empty-catch): one of the ways to end.
  }
}

}  // namespace

TEST_CASE("completion, cancellation, timeout and failure race across threads, and nothing is lost") {
  tally counts;
  heddle::run({.on_error = [&](const auto& /*failure*/) { ++counts.heard; }}, [&]() -> task<> {
    heddle::owned_scope completers(heddle::cpu);
    for (unsigned seed = 0; seed < 3000; ++seed) co_await one_round(counts, completers, seed);
    co_await completers.drain();
  });
  CHECK(counts.accepted > 0);
  CHECK(counts.received == counts.accepted);
  CHECK(counts.heard == counts.thrown);
  CHECK(counts.frames == 0);
  CHECK(counts.misplaced == 0);
}

TEST_CASE("a biased mutex excludes while its bias is won and lost") {
  heddle::biased_mutex mutex;
  long total = 0;
  std::atomic<bool> done = false;
  long owners_share = 0;
  std::jthread owner([&] {
    for (; !done; ++owners_share) {
      const heddle::biased_mutex::guard held(mutex);
      ++total;
    }
  });
  constexpr long visits = 2000;
  for (long visit = 0, last = 0; visit < visits; ++visit) {
    // Some gaps are long enough for the owner to stop fencing.
    for (std::atomic<long> pause = visit % 7 * 500; pause > 0; --pause) {
    }
    const heddle::biased_mutex::guard held(mutex);
    REQUIRE(total >= last);
    last = ++total;
  }
  done = true;
  owner.join();
  CHECK(total == owners_share + visits);
}
