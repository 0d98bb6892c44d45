#include <algorithm>
#include <string>
#include <vector>

#include "actors/mission/mission.hpp"
#include "actors/mission/report.hpp"
#include "actors/mission/verdict.hpp"
#include "actors/run/artifacts.hpp"
#include "actors/run/budget.hpp"

namespace helix::actors {
namespace {

void record_verdict(Mission& mission, const workspace::Validation& validation) {
  mission.run().emit(MissionJudged{std::string(name_of(validation.verdict)), validation});
}

void judge_whole(Mission& mission) {
  const MissionState& state = mission.state();
  if (const auto verdict = verdict_from_phases(state)) return record_verdict(mission, *verdict);
  const JudgeJob job{whole_targets(state, state.survey->origin), state.head, inquiry_of(state)};
  mission.start_job(kOwnLane, job, [&mission](Result<workspace::Validation> outcome) {
    auto validation =
        outcome.ok() ? outcome.value() : workspace::Validation{.reason = outcome.error().what()};
    if (!validation.accepted()) {
      validation.verdict = workspace::Verdict::partial;
      validation.reason = "the phases were accepted, but not the whole: " + validation.reason;
    }
    record_verdict(mission, validation);
  });
}

/// If a branch of the user's is in the way of `helix/NAME`, the result goes to `helix-NAME`.
void deliver(Mission& mission, const std::string& branch) {
  const DeliverJob job{mission.state().head, branch};
  mission.start_job(kOwnLane, job, [&mission, job](Result<std::vector<workspace::FileChange>> changes) {
    std::string flat = job.branch;
    std::ranges::replace(flat, '/', '-');
    if (!changes.ok() && changes.error().kind() == ErrorKind::lifecycle_conflict && flat != job.branch)
      return deliver(mission, flat);
    mission.run().emit(MissionDelivered{job.branch, job.commit, changes.value()});
  });
}

void write_report(Mission& mission) {
  mission.run().with_tree([&mission](Tree& tree) {
    const double cost_usd = account_of(tree.rows(), mission.run().record()).spent_usd;
    const MissionState& state = mission.state();
    save_artifact(mission.run(), tree, "report.md", "text/markdown",
                  report_of(state, *state.judgement, cost_usd, ReportReader::user));
  });
}

}  // namespace

bool step_check(Mission& mission) {
  const MissionState& state = mission.state();
  if (state.judgement) return false;
  const auto then = [&mission](Result<workspace::Validation> outcome) {
    if (!outcome.ok() && mission.is_late())
      fail(ErrorKind::ceiling_exceeded, "the deadline passed during the check");
    workspace::Validation& validation = outcome.value();
    if (!validation.accepted()) validation.verdict = workspace::Verdict::refused;
    record_verdict(mission, validation);
  };
  mission.start_job(kOwnLane, JudgeJob{check_targets(state), state.head, inquiry_of(state)}, then,
                    mission.time_left());
  return true;
}

bool step_closing(Mission& mission) {
  const MissionState& state = mission.state();
  if (!state.judgement) {
    judge_whole(mission);
  } else if (state.has_checkpoint() && !state.delivered) {
    deliver(mission, branch_name(state));
  } else if (!state.report_artifact_id) {
    write_report(mission);
  } else {
    return false;
  }
  return true;
}

}  // namespace helix::actors
