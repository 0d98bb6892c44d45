#include "actors/mission/strategies/strategy.hpp"

#include <algorithm>
#include <chrono>
#include <set>

#include "actors/executor/command_line.hpp"
#include "actors/executor/repositories.hpp"
#include "actors/mission/report.hpp"

namespace helix::actors {
namespace {

constexpr std::array kDefaultApproaches{Approach::fast, Approach::test_first, Approach::safe};

/// How much of the time that is left an attempt may work for. The rest is kept back for validation.
Millis working_time(const MissionState& state, Millis left) {
  constexpr Millis kCommitting{500};
  // Like the baseline, validation runs the suite and the failing tests. If none fails, the change has to
  // bring tests of its own, and the suite runs with and without them.
  const int suite_runs = state.baseline->failing.count > 0 ? 1 : 2;
  const Millis validation = suite_runs * Millis(state.baseline->elapsed_ms) + kCommitting;
  return std::max(left - validation, left / 2);
}

bool ran_into_deadline(const MissionState& state, const Attempt& attempt) {
  return state.deadline && std::chrono::duration<double>(attempt.seconds) >=
                               working_time(state, *state.deadline - attempt.began);
}

}  // namespace

bool Strategy::is_eligible(const PhaseState& phase) const {
  std::set<std::string> trees;
  for (const Attempt* earlier : mission_.state().refused_in(phase.number)) {
    if (earlier->strategy != name()) continue;
    // Another attempt would have less time still.
    if (ran_into_deadline(mission_.state(), *earlier)) return false;
    // It cannot run, or it was told why its change was refused and made the same one.
    if (earlier->work->fault || !trees.insert(earlier->work->tree).second) return false;
  }
  return true;
}

CollectJob Strategy::collection(const Attempt& attempt, Grants grants) const {
  const MissionState& state = mission_.state();
  return {{attempt.base, attempt_ref(state.run_id, attempt.attempt), std::move(grants)},
          commit_message(state, state.phase(attempt.phase))};
}

Millis Strategy::allowance() const {
  const Millis timeout = *parse_duration(spec_.timeout);
  const auto left = mission_.time_left();
  return left ? std::min(timeout, working_time(mission_.state(), *left)) : timeout;
}

std::vector<Unavailable> closed_strategies(const std::vector<NamedStrategy>& strategies, const TopKey& key) {
  std::vector<Unavailable> closed;
  for (const NamedStrategy& strategy : strategies) {
    if (!is_closed_to(grants_of(strategy), key)) continue;
    closed.push_back(
        {strategy.name, fmt::format("it has the operator's credentials or network, and `keys` in "
                                    "[strategies.{}] does not name \"{}\"",
                                    strategy.name, *key)});
  }
  return closed;
}

std::vector<NamedStrategy> strategies_of(const config::Config& config) {
  std::vector<NamedStrategy> strategies;
  for (const std::string& name : config.strategy_order) {
    NamedStrategy& strategy = strategies.emplace_back(NamedStrategy{config.strategies.at(name), name});
    if (strategy.is_model() && !strategy.provider && !config.default_provider.empty()) {
      strategy.provider = config.default_provider;
    }
  }
  if (!strategies.empty()) return strategies;
  if (config.default_provider.empty()) {
    for (const SearchKind kind : {SearchKind::revert, SearchKind::mutate}) {
      strategies.push_back({{.search = kind}, std::string(name_of(kind))});
    }
    return strategies;
  }
  for (const Approach approach : kDefaultApproaches) {
    strategies.push_back({{.provider = config.default_provider, .approach = approach},
                          fmt::format("{}-{}", config.default_provider, name_of(approach))});
  }
  return strategies;
}

void report_work(Mission& mission, int attempt, Result<AttemptExecuted> work) {
  AttemptExecuted executed =
      work.ok() ? std::move(work.value()) : AttemptExecuted{.fault = work.error().what()};
  executed.attempt = attempt;
  mission.run().emit(executed);
}

std::unique_ptr<Strategy> make_strategy(Mission& mission, const NamedStrategy& spec) {
  if (spec.search) return make_search_strategy(mission, spec);
  return spec.is_command() ? make_command_strategy(mission, spec) : make_model_strategy(mission, spec);
}

}  // namespace helix::actors
