#include "actors/mission/strategies/strategy.hpp"

#include "actors/mission/report.hpp"

namespace helix::actors {

bool Strategy::is_eligible(const PhaseState& phase) const {
  std::set<std::string> trees;
  for (const Attempt* earlier : mission_.state().refused_in(phase.number)) {
    if (earlier->strategy != name()) continue;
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
  if (!left) return timeout;
  // Validation runs the targets and then the whole suite.
  const Millis validation = 2 * Millis(mission_.state().baseline->elapsed_ms) + std::chrono::seconds(1);
  return std::min(timeout, std::max(*left - validation, *left / 2));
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
