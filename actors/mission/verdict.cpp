#include "actors/mission/verdict.hpp"

namespace helix::actors {
namespace {

/// Why the plan was not carried out; none if it was.
std::optional<std::string> shortfall(const MissionState& state) {
  if (state.stopped) return state.stopped;
  const PhaseState* last_failed = nullptr;
  for (const PhaseState& phase : state.phases) {
    if (phase.status != PhaseStatus::failed) continue;
    last_failed = &phase;
    if (!phase.superseded) break;
  }
  // A new plan makes up for a failure only by doing something after it.
  if (last_failed == nullptr || (last_failed->superseded && !state.phases.back().superseded &&
                                 state.phases.back().number > last_failed->number)) {
    return std::nullopt;
  }
  return state.phases.size() == 1
             ? last_failed->reason
             : fmt::format("phase {} failed: {}", last_failed->number, last_failed->reason);
}

}  // namespace

std::optional<workspace::Validation> verdict_from_phases(const MissionState& state) {
  std::vector<workspace::Validation> accepted;
  for (const Attempt& attempt : state.attempts) {
    if (attempt.accepted) accepted.push_back(*attempt.validation);
  }
  const auto missing = shortfall(state);
  if (accepted.empty()) return workspace::Validation{.reason = missing.value_or("nothing was accepted")};
  if (!missing) {
    const bool is_whole = state.phases.size() == 1 && state.survey->start == state.survey->origin;
    return is_whole ? std::optional(accepted.front()) : std::nullopt;
  }
  workspace::Validation partial = accepted.back();
  partial.verdict = workspace::Verdict::partial;
  partial.proof.reset();
  partial.reason = *missing;
  accepted.pop_back();
  for (const workspace::Validation& earlier : accepted) {
    for (const std::string& test : earlier.fixed.names) partial.fixed.add(test);
  }
  return partial;
}

BaselineJob whole_targets(const MissionState& state, const std::string& base) {
  std::set<std::string> planned(state.survey->earlier_tests.begin(), state.survey->earlier_tests.end());
  bool chosen = state.survey->start != state.survey->origin;
  for (const PhaseState& phase : state.phases) {
    chosen = chosen || phase.must_pass;
    // A new plan does not excuse the existing tests that a failed phase was to mend.
    planned.insert(phase.targets.tests.begin(), phase.targets.tests.end());
    if (phase.status == PhaseStatus::accepted && phase.must_pass)
      planned.insert(phase.must_pass->begin(), phase.must_pass->end());
  }
  BaselineJob job{base, state.inputs.must_pass, state.inputs.checks};
  if (base != state.survey->start && state.survey->start != state.survey->origin) {
    // The user may have named a test that the earlier run wrote, which `base` lacks.
    planned.insert(job.must_pass.begin(), job.must_pass.end());
    job.must_pass.clear();
  }
  if (chosen) job.planned.emplace(planned.begin(), planned.end());
  return job;
}

}  // namespace helix::actors
