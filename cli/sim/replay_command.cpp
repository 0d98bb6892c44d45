#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "cli/commands.hpp"
#include "cli/sim/recordings.hpp"
#include "protocol/base/fields.hpp"
#include "sim/market.hpp"

namespace helix::cli {
namespace {

using Recordings = std::vector<sim::Recording>;

sim::ReplayOptions replay_options(const Invocation& invocation) {
  constexpr double kLeastValueUsd = 1e-9;
  const double value = invocation.number("--value-usd").value();
  if (value < kLeastValueUsd || value > kMaxRecordedUsd) {
    fail(ErrorKind::invalid_params, "--value-usd must be above 0 and at most {:.0f}", kMaxRecordedUsd);
  }
  const double false_accept = invocation.number("--false-accept").value_or(0);
  if (false_accept < 0 || false_accept > 1) {
    fail(ErrorKind::invalid_params, "--false-accept must be a chance from 0 to 1, such as 0.3 for 30%");
  }
  const double seed = invocation.number("--seed").value_or(0);
  if (seed < 0 || seed > UINT32_MAX || seed != std::floor(seed)) {
    fail(ErrorKind::invalid_params, "--seed must be a whole number from 0 to {}", UINT32_MAX);
  }
  return {value, false_accept, static_cast<std::uint32_t>(seed)};
}

Recordings read_recordings(const std::string& file, Repeats repeats) {
  const auto text = try_result([&] { return read_file(file); });
  if (!text.ok()) fail(ErrorKind::invalid_params, "{}", text.error().what());
  return parse_recordings(text.value(), file, repeats);
}

/// Says what would make the figures mean less than they seem to.
void warn_about(const Recordings& history, const Recordings& tasks) {
  if (history.size() > sim::kMaxOutcomes) {
    complain(fmt::format("the history has {} rows; only its last tasks, up to {} rows, are learned from",
                         history.size(), sim::kMaxOutcomes));
  }
  std::set<std::string_view> learned;
  for (const sim::Recording& row : history) learned.insert(row.task);
  const auto shared =
      std::ranges::count_if(tasks, [&](const auto& row) { return learned.erase(row.task) > 0; });
  if (shared > 0)
    complain(fmt::format("{} of the tasks are also in the history, which flatters the result", shared));
}

/// What the market did with each strategy, beside what always using that one would have given.
std::string strategy_table(const Recordings& tasks, const sim::ReplayResult& result) {
  struct Totals {
    int first = 0;
    int tried = 0;
    int rows = 0;
    double resolved = 0;
    double cost_usd = 0;
  };
  std::map<std::string, Totals> strategies;
  for (const sim::Recording& row : tasks) {
    Totals& totals = strategies[row.strategy];
    const auto& tried = result.attempts.at(row.task);
    if (!tried.empty() && tried.front() == row.strategy) ++totals.first;
    if (std::ranges::count(tried, row.strategy) > 0) ++totals.tried;
    if (row.resolved) ++totals.resolved;
    ++totals.rows;
    totals.cost_usd += row.cost_usd;
  }
  std::vector<std::pair<std::string, Totals>> ranked(strategies.begin(), strategies.end());
  std::ranges::stable_sort(ranked, std::greater{}, [](const auto& entry) { return entry.second.tried; });
  Rows rows{{"STRATEGY", "TRIED", "FIRST", "IF USED ALONE"}};
  for (const auto& [name, totals] : ranked) {
    rows.push_back({name, std::to_string(totals.tried), std::to_string(totals.first),
                    fmt::format("{:.1f}% at ${:.3f}", 100 * totals.resolved / totals.rows,
                                totals.cost_usd / totals.rows)});
  }
  return table(rows).render(false);
}

int replay_recordings(const Invocation& invocation) {
  const sim::ReplayOptions options = replay_options(invocation);
  const Recordings history = read_recordings(invocation.text("--history"), Repeats::allowed);
  const Recordings tasks = read_recordings(invocation.text("--tasks"), Repeats::refused);
  if (tasks.empty()) fail(ErrorKind::invalid_params, "{} has no tasks to replay", invocation.text("--tasks"));
  warn_about(history, tasks);

  const sim::ReplayResult result = sim::replay(history, tasks, options);
  std::string text = fmt::format("Resolved {:.1f}% of {} tasks (forecast {:.1f}%) at ${:.3f} a task.\n",
                                 100 * result.resolve_rate, result.attempts.size(),
                                 100 * result.predicted_rate, result.cost_per_task);
  if (options.false_accept > 0) {
    text += fmt::format("A wrong attempt was accepted on {:.1f}%.\n", 100 * result.false_accept_rate);
  }
  invocation.print(to_json(result), text + "\n" + strategy_table(tasks, result));
  return 0;
}

}  // namespace

void add_sim_commands(Commands& commands) {
  using enum Parameter::Kind;
  commands.push_back(
      {"sim replay",
       "Run the missions' selector over recorded outcomes",
       {{"--history",
         "CSV of attempts to learn from (task,repo,strategy,resolved,cost_usd); a header alone is a cold "
         "start",
         required, "FILE"},
        {"--tasks", "CSV of attempts to choose among, with the same columns", required, "FILE"},
        {"--value-usd", "What a resolved task is worth; the higher, the more is spent on it", required, "N"},
        {"--false-accept", "The chance that the validator accepts a wrong attempt (default: 0)", optional,
         "P"},
        {"--seed", "The same seed and files give the same result (default: 0)", optional, "N"}},
       replay_recordings,
       "helix sim replay --history past.csv --tasks new.csv --value-usd 2"});
}

}  // namespace helix::cli
