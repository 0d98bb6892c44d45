#pragma once

#include <atomic>

#include "protocol/cluster.hpp"
#include "protocol/event.hpp"
#include "protocol/hold.hpp"
#include "protocol/run.hpp"
#include "storage/journal.hpp"

namespace helix::node {

/// Counts what the node has done since it started. Counting takes no lock and allocates nothing; all the
/// work is left to the scrape. Any thread may call.
class Metrics {
 public:
  explicit Metrics(Time started_at) : started_at_(started_at) {}

  /// `run` is as the event left it.
  void count(const Run& run, const Event& event);
  void count_call() { ++calls_; }
  void count_trace(bool sent) { ++traces_[sent ? 0 : 1]; }

  /// The counters, and gauges read from the journal, in Prometheus's text format.
  std::string text(const storage::Journal& journal, const ClusterStatus* cluster) const;

 private:
  using Counter = std::atomic<std::uint64_t>;
  template <NamedEnum E>
  using CounterBy = std::array<Counter, enum_names(E{}).size()>;

  struct Histogram {
    static constexpr std::array kBoundsSeconds{0.01, 0.1, 1.0, 10.0, 60.0, 600.0, 3600.0, 86400.0};
    std::array<Counter, kBoundsSeconds.size() + 1> buckets{};
    std::atomic<std::int64_t> sum_ms = 0;

    void add(Millis duration);
  };
  class Page;

  const Time started_at_;
  Counter calls_ = 0;
  Counter runs_started_ = 0;
  CounterBy<RunState> runs_ended_{};
  Counter ticks_ = 0;
  Counter model_failures_ = 0;
  std::array<Counter, 4> tokens_{};
  std::atomic<double> cost_usd_ = 0;
  CounterBy<Action> tool_calls_{};
  Counter tool_failures_ = 0;
  CounterBy<Decision> holds_decided_{};
  std::array<Counter, 2> traces_{};
  Histogram run_seconds_;
  Histogram hold_seconds_;
};

}  // namespace helix::node
