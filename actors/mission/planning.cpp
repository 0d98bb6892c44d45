#include "actors/mission/mission.hpp"
#include "actors/mission/prompts.hpp"
#include "actors/mission/verdict.hpp"
#include "protocol/base/text.hpp"

namespace helix::actors {
namespace {

/// The first plan, and one more after a phase has failed.
constexpr int kMaxDrafts = 2;

bool has_planner(const MissionState& state) {
  return state.preflight->planner && (state.goal != kFailingTestsGoal || state.issue);
}

/// With one phase, bidding again has already done what a new plan could.
bool needs_new_plan(const MissionState& state) {
  return state.failed_since_draft && state.phases.size() > 1 && state.drafts < kMaxDrafts &&
         has_planner(state);
}

/// Numbers the phases. Without a first plan, the goal is the one phase.
PlanDrafted completed(const MissionState& state, PlanDrafted draft) {
  if (draft.phases.empty() && state.phases.empty()) draft.phases = {{.goal = state.goal}};
  int position = 0;
  for (Phase& phase : draft.phases) phase.number = ++position;
  return draft;
}

void draft_plan(Mission& mission) {
  const MissionState& state = mission.state();
  if (!has_planner(state)) return mission.run().emit(completed(state, {}));
  const Excerpts* excerpts = mission.excerpts();
  if (excerpts == nullptr) return;
  mission.ask(DraftPlan{plan_question(state, *excerpts)}, [&mission](const DraftPlan::Reply& answer) {
    if (answer.misconfigured)
      fail(ErrorKind::invalid_params, "the planner's provider refuses: {}", answer.event.problem);
    mission.run().emit(completed(mission.state(), answer.event));
  });
}

/// Numbers the phases after those that the mission has, and leaves out any that it has already accepted.
MissionPlanned in_force(const MissionState& state, const Plan& plan) {
  MissionPlanned planned;
  std::vector<int> numbers;
  for (Phase phase : plan.phases) {
    const auto done = std::ranges::find_if(state.phases, [&](const PhaseState& earlier) {
      return earlier.status == PhaseStatus::accepted && earlier.goal == phase.goal;
    });
    for (int& position : phase.depends_on) position = numbers.at(static_cast<std::size_t>(position) - 1);
    if (!phase.must_pass) phase.must_pass = unplanned_targets(state);
    phase.number = static_cast<int>(state.phases.size() + planned.phases.size()) + 1;
    numbers.push_back(done == state.phases.end() ? phase.number : done->number);
    if (done == state.phases.end()) planned.phases.push_back(std::move(phase));
  }
  return planned;
}

void adopt_draft(Mission& mission) {
  const MissionState& state = mission.state();
  RunCore& run = mission.run();
  if (!state.inputs.plan) return run.emit(in_force(state, *state.draft));
  if (state.decision && state.decision->decision != Decision::approve)
    return run.emit(MissionStopped{refusal_of("the plan", *state.decision)});
  const Json args = state.decision ? state.decision->args : to_json(*state.draft);
  const Ruling ruling = ruling_on(mission, kPlanTool, args);
  if (ruling.action == Action::deny)
    return run.emit(MissionStopped{"the policy denies the plan: " + ruling.reason});
  if (state.decision && !needs_another_reviewer(ruling, *state.decision))
    return run.emit(in_force(state, from_json<Plan>(args)));
  hold_for_review(mission, {.call_id = fmt::format("plan_{}", state.drafts),
                            .tool_name = std::string(kPlanTool),
                            .args = args,
                            .reason = ruling.rule == "default" || ruling.action == Action::allow
                                          ? "the plan is to be approved first"
                                          : ""});
}

}  // namespace

bool step_planning(Mission& mission) {
  const MissionState& state = mission.state();
  if (state.draft) {
    adopt_draft(mission);
  } else if (state.drafts == 0 || (needs_new_plan(state) && !mission.is_late())) {
    draft_plan(mission);
  } else {
    return false;
  }
  return true;
}

}  // namespace helix::actors
