#include "sim/replay.hpp"

#include <algorithm>
#include <set>

#include "sim/model.hpp"
#include "sim/planner.hpp"

namespace helix::sim {
namespace {

using Recordings = std::vector<const Recording*>;

/// Each task's recordings are sorted by strategy, so that their order in a file tells the selector nothing.
std::vector<Recordings> by_task(std::span<const Recording> recordings) {
  std::map<std::string_view, std::size_t> positions;
  std::vector<Recordings> tasks;
  for (const Recording& recording : recordings) {
    const auto [place, is_new] = positions.try_emplace(recording.task, tasks.size());
    if (is_new) tasks.emplace_back();
    tasks[place->second].push_back(&recording);
  }
  for (Recordings& task : tasks) std::ranges::sort(task, {}, &Recording::strategy);
  return tasks;
}

OutcomeModel model_of(std::span<const Recording> history, std::span<const Recording> tasks,
                      const ReplayOptions& options) {
  std::vector<AttemptOutcome> outcomes;
  for (const Recording& past : history) {
    // The prefix keeps a task that is in both lists from being recognised.
    outcomes.push_back({.task = "past " + past.task,
                        .repo = past.repo,
                        .strategy = past.strategy,
                        .accepted = past.resolved,
                        .cost_usd = past.cost_usd});
  }
  std::set<std::string> strategies;
  for (const Recording& recording : tasks) strategies.insert(recording.strategy);
  Situation situation{.value_usd = options.value_usd, .seed = options.seed};
  for (const std::string& strategy : strategies) situation.candidates.push_back({.strategy = strategy});
  return {outcomes, situation};
}

/// Plays one task to its end, and adds it to the totals in `result`.
void play_task(Recordings untried, OutcomeModel& model, const ReplayOptions& options, ReplayResult& result) {
  const std::string name = untried.front()->task;
  Situation situation{.task = "now " + name,
                      .repo = untried.front()->repo,
                      .value_usd = options.value_usd,
                      .false_accept = options.false_accept};
  Random seeds(options.seed, situation.task);
  std::vector<std::string>& tried = result.attempts[name];
  while (!untried.empty()) {
    situation.seed = static_cast<std::uint32_t>(seeds());
    situation.candidates.clear();
    for (const Recording* offer : untried) situation.candidates.push_back({.strategy = offer->strategy});
    const TaskWorlds task = imagine_task(model, situation);
    const Lineup plan = best_plan(model, situation, Rollouts(model, situation, task, Outlook::hopeful));
    if (tried.empty()) {
      const Rollouts sober(model, situation, task, Outlook::sober);
      result.predicted_rate += result.predicted[name] = sober.score(plan).chance;
    }
    if (plan.order.empty()) return;

    // Only from here on is anything read of the attempt but its name.
    const Recording* attempt = untried[plan.order.front()];
    const bool accepted =
        attempt->resolved ||
        Random(options.seed, name + '\n' + attempt->strategy).uniform() < options.false_accept;
    model.observe({.task = situation.task,
                   .repo = situation.repo,
                   .strategy = attempt->strategy,
                   .order = static_cast<int>(tried.size()),
                   .accepted = accepted,
                   .false_accept = options.false_accept,
                   .cost_usd = attempt->cost_usd});
    tried.push_back(attempt->strategy);
    result.cost_per_task += attempt->cost_usd;
    if (accepted) {
      ++(attempt->resolved ? result.resolve_rate : result.false_accept_rate);
      return;
    }
    situation.failures.push_back({.strategy = attempt->strategy, .cost_usd = attempt->cost_usd});
    std::erase(untried, attempt);
  }
}

}  // namespace

ReplayResult replay(std::span<const Recording> history, std::span<const Recording> tasks,
                    const ReplayOptions& options) {
  ReplayResult result;
  if (tasks.empty()) return result;
  OutcomeModel model = model_of(history, tasks, options);
  for (Recordings& task : by_task(tasks)) play_task(std::move(task), model, options, result);
  for (double* total :
       {&result.resolve_rate, &result.predicted_rate, &result.false_accept_rate, &result.cost_per_task}) {
    *total /= static_cast<double>(result.attempts.size());
  }
  return result;
}

}  // namespace helix::sim
