#include "node/telemetry/metrics.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include "node/telemetry/log.hpp"
#include "protocol/base/text.hpp"
#include "protocol/events/agent.hpp"
#include "protocol/events/run.hpp"
#include "storage/schema.hpp"

namespace helix::node {
namespace {

/// In the order of the fields of `Usage`.
constexpr auto kTokenKinds = names("input", "cache_read", "cache_write", "output");

double cpu_seconds() {
  rusage used{};
  getrusage(RUSAGE_SELF, &used);
  return static_cast<double>(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
         static_cast<double>(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e6;
}

long resident_bytes() {
  const std::string pages = read_file("/proc/self/statm");
  return std::stol(std::string(split(pages, ' ').at(1))) * sysconf(_SC_PAGESIZE);
}

}  // namespace

/// Every name and label is a constant of ours, so nothing needs escaping.
class Metrics::Page {
 public:
  void counter(std::string_view name, std::string_view help, auto value) {
    single(name, "counter", help, value);
  }
  void gauge(std::string_view name, std::string_view help, auto value) { single(name, "gauge", help, value); }

  void counters(std::string_view name, std::string_view help, std::string_view label,
                std::span<const std::string_view> values, std::span<const Counter> counts) {
    family(name, "counter", help);
    for (std::size_t at = 0; at < values.size(); ++at) sample(name, label, values[at], counts[at].load());
  }

  void histogram(std::string_view name, std::string_view help, const Histogram& histogram) {
    family(name, "histogram", help);
    std::uint64_t count = 0;
    for (std::size_t at = 0; at < histogram.buckets.size(); ++at) {
      count += histogram.buckets[at];
      const auto& bounds = Histogram::kBoundsSeconds;
      sample(fmt::format("{}_bucket", name), "le", at < bounds.size() ? fmt::to_string(bounds[at]) : "+Inf",
             count);
    }
    text +=
        fmt::format("{0}_sum {1}\n{0}_count {2}\n", name, static_cast<double>(histogram.sum_ms) / 1e3, count);
  }

  void family(std::string_view name, std::string_view type, std::string_view help) {
    text += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
  }

  void sample(std::string_view name, std::string_view label, std::string_view value, std::uint64_t count) {
    text += fmt::format("{}{{{}=\"{}\"}} {}\n", name, label, value, count);
  }

  std::string text;

 private:
  void single(std::string_view name, std::string_view type, std::string_view help, auto value) {
    family(name, type, help);
    text += fmt::format("{} {}\n", name, value);
  }
};

void Metrics::Histogram::add(Millis duration) {
  const auto* bound =
      std::ranges::lower_bound(kBoundsSeconds, std::chrono::duration<double>(duration).count());
  ++buckets[static_cast<std::size_t>(bound - kBoundsSeconds.begin())];
  sum_ms += duration.count();
}

void Metrics::count(const Run& run, const Event& event) {
  // Only the payloads that the fold reads anyway are read.
  const std::string_view type = event.type();
  if (const auto reply = event.as<ModelReasoned>()) {
    ++ticks_;
    auto* counter = tokens_.begin();
    for_each_field(reply->usage, [&counter](std::string_view, std::int64_t used) {
      if (used > 0) *counter += static_cast<std::uint64_t>(used);
      ++counter;
    });
  } else if (const auto called = event.as<ToolCalled>()) {
    ++tool_calls_[static_cast<std::size_t>(called->action)];
  } else if (const auto returned = event.as<ToolReturned>()) {
    if (!returned->ok) ++tool_failures_;
  } else if (const auto settled = event.as<BudgetSettled>()) {
    cost_usd_ += settled->cost_usd;
  } else if (type == ModelFailed::kType) {
    ++model_failures_;
  } else if (type == HoldDecided::kType) {
    ++holds_decided_[static_cast<std::size_t>(from_json<Decision>(event.payload()["decision"]))];
    hold_seconds_.add(Millis(event.payload()["waited_ms"].integer()));
  } else if (type == RunStarted::kType || type == RunForked::kType) {
    ++runs_started_;
  } else if (type == RunEnded::kType) {
    ++runs_ended_[static_cast<std::size_t>(run.state)];
    run_seconds_.add(*run.ended_at - run.started_at);
  }
}

std::string Metrics::text(const storage::Journal& journal, const ClusterStatus* cluster) const {
  const storage::Reader& rows = journal.durable();
  Page page;
  page.family("helix_build_info", "gauge", "The version that is running.");
  page.sample("helix_build_info", "version", HELIX_VERSION, 1);
  page.counter("helix_calls_total", "Method calls accepted.", calls_.load());

  page.family("helix_runs", "gauge", "Live runs.");
  for (const RunState state : {RunState::running, RunState::sleeping})
    page.sample("helix_runs", "state", name_of(state),
                storage::count<Run>(rows, {"state", std::string(name_of(state))}));
  page.counter("helix_runs_started_total", "Runs started, forks and subagents included.",
               runs_started_.load());
  constexpr auto kStates = enum_names(RunState{});
  constexpr auto kFirstEnding = static_cast<std::size_t>(RunState::complete);
  page.counters("helix_runs_ended_total", "Runs ended.", "state", std::span(kStates).subspan(kFirstEnding),
                std::span(runs_ended_).subspan(kFirstEnding));
  page.histogram("helix_run_seconds", "From a run's start to its end, waits included.", run_seconds_);

  page.counter("helix_ticks_total", "Model replies to agents.", ticks_.load());
  page.counter("helix_model_failures_total", "Agents' model calls that failed.", model_failures_.load());
  page.counters("helix_tokens_total", "Tokens of agents' model calls.", "kind", kTokenKinds, tokens_);
  page.counter("helix_cost_usd_total", "Money spent.", cost_usd_.load());
  page.counters("helix_tool_calls_total", "Tool calls, by what the gate decided.", "action",
                enum_names(Action{}), tool_calls_);
  page.counter("helix_tool_failures_total", "Tool calls that failed or were refused.", tool_failures_.load());

  page.gauge("helix_holds_pending", "Holds that wait for a reviewer.",
             storage::count<Hold>(rows, {"state", std::string(name_of(HoldState::pending))}));
  page.counters("helix_holds_decided_total", "Holds decided.", "decision", enum_names(Decision{}),
                holds_decided_);
  page.histogram("helix_hold_wait_seconds", "From a hold to its decision.", hold_seconds_);

  const auto totals = journal.totals();
  page.gauge("helix_journal_ok", "0 once a write has failed.", journal.failure() ? 0 : 1);
  page.counter("helix_journal_commits_total", "Commits.", totals.commits);
  page.counter("helix_journal_syncs_total", "Synced writes, each for a group of commits.", totals.syncs);
  page.counter("helix_journal_write_seconds_total", "Time spent writing and syncing.",
               totals.writing.count());

  if (cluster != nullptr) {
    const ClusterStatus& status = *cluster;
    page.gauge("helix_cluster_has_leader", "1 while this node knows of a leader.", status.leader ? 1 : 0);
    page.family("helix_cluster_nodes", "gauge", "The nodes that this one knows of.");
    for (const std::string_view state : enum_names(NodeState{})) {
      page.sample("helix_cluster_nodes", "state", state,
                  std::ranges::count_if(status.nodes,
                                        [&](const auto& node) { return name_of(node.state) == state; }));
    }
    const auto own = std::ranges::find(status.nodes, status.node, &NodeStatus::name);
    page.gauge("helix_cluster_entries_behind", "Entries of the log that this replica has yet to sync.",
               own->behind.value_or(0));
  }

  page.counters("helix_traces_total", "Traces of runs.", "outcome", names("sent", "lost"), traces_);
  page.counter("helix_log_lines_dropped_total", "Log lines dropped while stderr was stalled.",
               dropped_log_lines());
  page.gauge("process_start_time_seconds", "When the node started.",
             std::chrono::duration<double>(started_at_.time_since_epoch()).count());
  page.counter("process_cpu_seconds_total", "User and system time.", cpu_seconds());
  page.gauge("process_resident_memory_bytes", "Resident memory.", resident_bytes());
  return std::move(page.text);
}

}  // namespace helix::node
