#pragma once

#include "actors/mission/state.hpp"

namespace helix::actors {

/// A mission's state, told event by event.
struct Story {
  explicit Story(const std::string& goal = "Add totals", const MissionInputs& inputs = {.repo = "/shop"}) {
    tell(RunStarted{.run_id = "run_01ABCDEF", .goal = goal, .inputs = to_json(inputs)});
    tell(MissionSurveyed{.root = "/shop", .base = "base", .origin = "base", .start = "base"});
    tell(MissionPreflight{.strategies = {{{}, "model"}, {{.search = SearchKind::mutate}, "mutate"}}});
    tell(MissionBaseline{});
  }

  template <Payload T>
  void tell(const T& payload) {
    const std::string wire =
        event_head("run_01ABCDEF", ++seq, T::kType, time) + to_json(payload).text().substr(1) + '}';
    state.apply(Event(seq, wire));
  }

  void plan(const std::vector<std::string>& goals) {
    MissionPlanned planned;
    for (const std::string& goal : goals) {
      planned.phases.push_back(
          {static_cast<int>(state.phases.size() + planned.phases.size()) + 1, goal, {{"test " + goal}}});
    }
    tell(planned);
  }

  /// Starts the current phase, if need be, and takes one attempt through it.
  void try_once(bool accepted, const std::string& said = "", const std::string& strategy = "model") {
    const PhaseState& phase = *state.current_phase();
    const int number = static_cast<int>(state.attempts.size()) + 1;
    const std::string commit = fmt::format("commit{}", number);
    tell(PhaseStarted{phase.number, phase.goal, state.head, {.tests = *phase.must_pass}});
    tell(AttemptStarted{number, phase.number, strategy, state.head});
    tell(AttemptExecuted{.attempt = number, .commit = commit, .summary = said});
    workspace::Validation validation{.reason = said, .output = said};
    if (accepted) {
      validation.verdict = workspace::Verdict::verified;
      validation.fixed.add(phase.must_pass->front());
    }
    tell(AttemptValidated{number, phase.number, strategy, accepted, true, validation});
    accepted ? tell(CheckpointAccepted{number, phase.number, strategy, commit})
             : tell(AttemptRolledBack{number, phase.number, strategy, state.head, said});
  }

  void fail_phase() {
    try_once(false);
    tell(PhaseFailed{state.current_phase()->number, "it was too hard"});
  }

  MissionState state;
  std::uint64_t seq = 0;
  Time time = *parse_time("2026-04-24T10:00:00Z");
};

}  // namespace helix::actors
