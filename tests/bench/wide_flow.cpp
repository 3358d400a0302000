// Every flow operator, in nanoseconds for each item of the source.
// A row's name ends in the length of each flow, and so the short ones show what it costs to start and end one.

#include <heddle/bridge/publisher.hpp>
#include <heddle/flow/flows.hpp>
#include <heddle/heddle.hpp>

#include "harness.hpp"

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

using namespace heddle;
using namespace std::chrono_literals;
using std::int64_t;

namespace {

using numbers = flow<int64_t>;

numbers count_to(int64_t n) {
  for (int64_t i = 0; i < n; ++i) co_yield i;
}

numbers just(int64_t item) { co_yield item; }

task<int64_t> later(int64_t item) { co_return item; }

constexpr auto same = [](int64_t item) { return item; };
constexpr auto second = [](int64_t /*a*/, int64_t b) { return b; };

double map_filter_sum() {
  return bench::ns_per_operation([](int64_t n) {
    const int64_t sum = run([n] {
      return count_to(n) | flows::map([](int64_t x) { return x * 3; }) |
             flows::filter([](int64_t x) { return x % 2 == 0; }) | flows::fold(int64_t{0}, std::plus());
    });
    bench::verify(sum == 6 * bench::sum_below(n / 2), "sum");
  });
}

struct pipeline {
  std::string name;
  /// Gives a flow that does the work of `n` items, and whose greatest is `n - 1`.
  std::function<numbers(int64_t n)> make;
};

template <class Operator>
pipeline piped(std::string name, Operator apply) {
  return {std::move(name), [apply](int64_t n) -> numbers { return count_to(n) | apply; }};
}

/// The items below `n` of a hot flow, into which a job runs `feed`.
template <class Hot, class Feed>
numbers fed(int64_t n, Feed feed) {
  owned_scope feeder;
  Hot hot;
  feeder.launch(feed, std::ref(hot), n);
  co_yield hot.as_flow() | flows::take_while([n](int64_t item) { return item < n; });
  co_await feeder.close();
}

numbers through_publisher(int64_t n) {
  owned_scope owner;
  co_yield to_flow(to_publisher(owner, count_to(n)));
  co_await owner.close();
}

numbers from_callbacks(int64_t n) {
  flow_feed<int64_t> feed;
  auto push_next = [&](int64_t item) { item + 1 < n ? feed.push(item + 1) : feed.close(); };
  co_yield callback_flow<int64_t>([&](flow_feed<int64_t> given) { (feed = std::move(given)).push(0); }) |
      flows::on_each(push_next);
}

std::vector<pipeline> pipelines() {
  const auto last_of_group = flows::map([](const std::vector<int64_t>& group) { return group.back(); });
  return {
      {"co_yield", count_to},
      {"emit",
       [](int64_t n) {
         return make_flow<int64_t>([n](emitter<int64_t>& emit) -> task<> {
           for (int64_t i = 0; i < n; ++i) co_await emit(i);
         });
       }},
      {"emit_in_timeout",
       [](int64_t n) {
         return make_flow<int64_t>([n](emitter<int64_t>& emit) {
           return with_timeout(1h, [n, &emit]() -> task<> {
             for (int64_t i = 0; i < n; ++i) co_await emit(i);
           });
         });
       }},
      {"range", [](int64_t n) { return flows::from(std::vector(static_cast<std::size_t>(n), n - 1)); }},
      piped("map", flows::map(same)),
      piped("map_coroutine", flows::map(later)),
      piped("filter", flows::filter([](int64_t item) { return item % 2 == 1; })),
      {"take", [](int64_t n) { return count_to(n + 1) | flows::take(n); }},
      piped("drop", flows::drop(1)),
      piped("scan", flows::scan(int64_t{0}, second)),
      {"chunk", [=](int64_t n) { return count_to(n) | flows::chunk(64) | last_of_group; }},
      {"chunk_timed", [=](int64_t n) { return count_to(n) | flows::chunk(64, 1h) | last_of_group; }},
      piped("flat_map", flows::flat_map(just)),
      piped("buffer", flows::buffer()),
      piped("flow_on_cpu", flows::flow_on(cpu)),
      {"merge", [](int64_t n) { return flows::concat(flows::merge(count_to(n / 2), count_to(n / 2)), just(n - 1)); }},
      {"zip", [](int64_t n) { return flows::zip(count_to(n), count_to(n), second); }},
      {"combine", [](int64_t n) { return flows::combine(just(0), count_to(n), second); }},
      piped("map_concurrent", flows::map_concurrent(16, later)),
      piped("map_concurrent_cpu", flows::map_concurrent(16, cpu, same)),
      piped("map_unordered", flows::map_unordered(16, later)),
      piped("merge_map", flows::merge_map(16, just)),
      piped("switch_map", flows::switch_map(just)),
      piped("debounce", flows::debounce(1h)),
      {"sample", [](int64_t n) { return flows::concat(count_to(n) | flows::sample(1h), just(n - 1)); }},
      {"retry", [](int64_t n) { return make_flow(count_to, n) | flows::retry(); }},
      piped("catch_error", flows::catch_error([](const std::exception& /*error*/) {})),
      {"shared_flow",
       [](int64_t n) {
         return fed<shared_flow<int64_t>>(n, [](shared_flow<int64_t>& hot, int64_t last) -> task<> {
           for (int64_t i = 0; i <= last; ++i) co_await hot.emit(i);
         });
       }},
      {"state_flow",
       [](int64_t n) {
         return fed<state_flow<int64_t>>(n, [](state_flow<int64_t>& hot, int64_t last) -> task<> {
           for (int64_t i = 1; i <= last; ++i) {
             hot.set(i);
             co_await yield();
           }
         });
       }},
      {"callback", from_callbacks},
      {"publisher", through_publisher},
  };
}

double measure(const pipeline& subject, int64_t length) {
  runtime shared;
  auto collect = [&](int64_t total) -> task<> {
    for (int64_t done = 0; done < total; done += length) {
      int64_t greatest = -1;
      co_await subject.make(length).collect([&](int64_t item) { greatest = std::max(greatest, item); });
      bench::verify(greatest == length - 1, "last item");
    }
  };
  return bench::ns_per_operation([&](int64_t total) { shared.run([&] { return collect(total); }); }, length);
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<bench::row> rows{{"flow_map_filter_sum", "ns", map_filter_sum}};
  for (const pipeline& subject : pipelines()) {
    for (const int64_t length : {10, 100'000}) {
      rows.push_back({"flow_" + subject.name + "_" + std::to_string(length), "ns",
                      [subject, length] { return measure(subject, length); }});
    }
  }
  return bench::run(argc, argv, rows);
}
