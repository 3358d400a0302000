#include <heddle/observe/metrics.hpp>

#include <heddle/biased_mutex.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <string_view>
#include <tuple>
#include <unordered_map>

namespace heddle::observe {

namespace {

using namespace std::chrono_literals;
using std::string_view;

constexpr auto bucket_ends = std::to_array<duration>(
    {100us, 250us, 500us, 1ms, 2500us, 5ms, 10ms, 25ms, 50ms, 100ms, 250ms, 500ms, 1s, 2500ms, 5s, 10s});

struct histogram {
  void add(duration taken) noexcept {
    const auto* end = std::find_if(bucket_ends.begin(), bucket_ends.end(), [&](duration at) { return taken <= at; });
    ++counts[static_cast<std::size_t>(end - bucket_ends.begin())];
    // Not a duration, which many long streams would overflow.
    seconds += static_cast<double>(taken.count()) * 1e-9;
  }

  void add(const histogram& other) noexcept {
    for (std::size_t i = 0; i < counts.size(); ++i) counts[i] += other.counts[i];
    seconds += other.seconds;
  }

  std::array<std::uint64_t, bucket_ends.size() + 1> counts{};
  double seconds = 0;
};

/// Route, method and status.
using series_key = std::tuple<string_view, string_view, int>;

/// The requests that some of the threads have ended. A thread that has a shard to itself uses no atomic operation.
class alignas(64) shard {
 public:
  void add(const series_key& key, duration taken) {
    const biased_mutex::guard held(lock_);
    if (latest_ == nullptr || latest_->key() != key) latest_ = &find(key);
    latest_->times.add(taken);
  }

  /// The keys stay valid, as no series is ever removed.
  void add_to(std::map<series_key, histogram>& totals) {
    const biased_mutex::guard held(lock_);
    for (const auto& [key, one] : all_) totals[key].add(one->times);
  }

 private:
  struct series {
    [[nodiscard]] series_key key() const noexcept { return {route, method, status}; }

    std::string route;
    std::string method;
    int status = 0;
    histogram times{};
  };

  struct hash {
    std::size_t operator()(const series_key& key) const noexcept {
      return std::hash<string_view>()(std::get<0>(key)) + static_cast<std::size_t>(std::get<2>(key));
    }
  };

  series& find(const series_key& key) {
    if (const auto found = all_.find(key); found != all_.end()) return *found->second;
    const auto& [route, method, status] = key;
    auto made = std::make_unique<series>(series{std::string(route), std::string(method), status});
    const series_key lasting = made->key();
    return *all_.emplace(lasting, std::move(made)).first->second;
  }

  biased_mutex lock_;
  series* latest_ = nullptr;
  std::unordered_map<series_key, std::unique_ptr<series>, hash> all_;
};

std::size_t thread_number() noexcept {
  static constinit std::atomic<std::size_t> threads{0};
  static thread_local const std::size_t own = threads++;
  return own;
}

double seconds_of(duration span) noexcept { return std::chrono::duration<double>(span).count(); }

std::string number(double value) {
  std::array<char, 64> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), value, std::chars_format::fixed).ptr};
}

std::string label(string_view name, string_view value) {
  std::string text = std::string(name) + "=\"";
  for (const char character : value) {
    if (character == '\\' || character == '"' || character == '\n') text += '\\';
    text += character == '\n' ? 'n' : character;
  }
  return text + '"';
}

/// Writes one metric: its heading, then its samples.
class family {
 public:
  family(std::string& out, string_view name, string_view type, string_view help)
      : out_(out), name_("heddle_" + std::string(name)) {
    out.append("# HELP " + name_ + " ").append(help).append("\n# TYPE " + name_ + " ").append(type).append("\n");
  }

  template <class Number>
  void sample(Number value, const std::string& labels = {}, const char* suffix = "") const {
    out_ += name_ + suffix + (labels.empty() ? " " : "{" + labels + "} ") + number(static_cast<double>(value)) + "\n";
  }

 private:
  std::string& out_;
  std::string name_;
};

void write_dispatchers(std::string& out, const std::vector<dispatcher_state>& states) {
  const family jobs(out, "jobs", "gauge", "Live jobs, by state.");
  for (const dispatcher_state& one : states) {
    for (const auto& [state, count] :
         {std::pair{"created", one.jobs.created}, std::pair{"active", one.jobs.active},
          std::pair{"suspended", one.jobs.suspended}, std::pair{"resuming", one.jobs.resuming}}) {
      jobs.sample(count, label("dispatcher", one.name) + "," + label("state", state));
    }
  }
  const auto each = [&](const family& metric, auto value,
                        bool dispatcher_state::* applies = &dispatcher_state::measured) {
    for (const dispatcher_state& one : states) {
      if (applies == nullptr || one.*applies) metric.sample(value(one), label("dispatcher", one.name));
    }
  };
  each(
      {out, "queue_depth", "gauge", "Jobs that are ready and wait for a thread."},
      [](auto& one) { return one.jobs.queued(); }, nullptr);
  each({out, "threads", "gauge", "Threads that the dispatcher has."}, [](auto& one) { return one.figures.threads; });
  each({out, "busy_threads", "gauge", "Threads that are awake."}, [](auto& one) { return one.figures.busy_threads; });
  each({out, "busy_seconds_total", "counter", "Time that the threads have been awake."},
       [](auto& one) { return seconds_of(one.figures.busy_time); });
  each({out, "steps_total", "counter", "Steps and callbacks run."}, [](auto& one) { return one.figures.steps; });
  each({out, "steals_total", "counter", "Times that one thread took work from another."},
       [](auto& one) { return one.figures.steals; });
  each(
      {out, "loop_lag_seconds", "gauge", "The longest that timers and I/O waited for a turn in the last 15 seconds."},
      [](auto& one) { return seconds_of(one.figures.lag); }, &dispatcher_state::is_loop);
}

void write_server(std::string& out, const http::server_stats& server) {
  family(out, "http_connections", "gauge", "Open connections.").sample(server.connections);
  family(out, "http_connections_accepted_total", "counter", "Connections accepted.")
      .sample(server.connections_accepted);
  family(out, "http_requests_in_flight", "gauge", "Requests under way.").sample(server.requests_in_flight);
  family(out, "http_shed_total", "counter", "Connections and requests refused at a cap.").sample(server.shed);
}

void write_requests(std::string& out, const std::map<series_key, histogram>& totals) {
  std::string counters;
  const family ended(counters, "http_requests_total", "counter", "Requests ended. Status 499 is a client that left.");
  const family times(out, "http_request_duration_seconds", "histogram", "From a request's head to its response's end.");
  for (const auto& [key, one] : totals) {
    const auto& [route, method, status] = key;
    const std::string labels =
        label("method", method) + "," + label("route", route) + "," + label("status", std::to_string(status));
    std::uint64_t count = 0;
    for (std::size_t i = 0; i < one.counts.size(); ++i) {
      count += one.counts[i];
      const std::string end = i < bucket_ends.size() ? number(seconds_of(bucket_ends[i])) : "+Inf";
      times.sample(count, labels + "," + label("le", end), "_bucket");
    }
    times.sample(one.seconds, labels, "_sum");
    times.sample(count, labels, "_count");
    ended.sample(count, labels);
  }
  out += counters;
}

}  // namespace

struct metrics::state {
  std::string text(const http::request* asked_by) {
    std::string out;
    write_dispatchers(out, read_dispatchers(of));
    if (server || asked_by != nullptr) write_server(out, server ? server() : asked_by->server_stats());
    std::map<series_key, histogram> totals;
    for (shard& one : shards) one.add_to(totals);
    if (!totals.empty()) write_requests(out, totals);
    return out;
  }

  std::array<shard, 64> shards;
  subject of;
  std::function<http::server_stats()> server;
};

metrics::metrics(subject of, std::function<http::server_stats()> server) : state_(std::make_shared<state>()) {
  state_->of = std::move(of);
  state_->server = std::move(server);
}

void metrics::count_requests(http::router& routes) const {
  routes.on_finish([shared = state_](const http::request& ended, const http::summary& how) {
    shard& own = shared->shards[thread_number() % shared->shards.size()];
    own.add({ended.route(), ended.method(), how.status}, how.duration);
  });
}

std::string metrics::text() const { return state_->text(nullptr); }

http::handler metrics::page() const {
  return [shared = state_](http::request& asked) {
    return http::response{200, {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}}, shared->text(&asked)};
  };
}

}  // namespace heddle::observe
