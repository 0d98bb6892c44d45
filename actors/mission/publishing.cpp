/// One draft pull request, asked for at most once for each approval.

#include "actors/mission/mission.hpp"
#include "actors/mission/report.hpp"
#include "actors/mission/verdict.hpp"
#include "actors/run/budget.hpp"

namespace helix::actors {
namespace {

void do_not_publish(Mission& mission, std::string why) {
  mission.run().emit(PublishEnded{.problem = std::move(why)});
}

void validate_replayed(Mission& mission, const std::string& commit) {
  const MissionState& state = mission.state();
  const auto then = [&mission, commit](Result<workspace::Validation> outcome) {
    const auto validation =
        outcome.ok() ? outcome.value() : workspace::Validation{.reason = outcome.error().what()};
    if (validation.accepted()) return mission.run().emit(PublishPrepared{commit, validation});
    do_not_publish(mission, "without your uncommitted work, the change is refused: " + validation.reason);
  };
  mission.start_job(kOwnLane, JudgeJob{whole_targets(state, state.survey->base), commit, inquiry_of(state)},
                    then);
}

void prepare_publication(Mission& mission) {
  const MissionState& state = mission.state();
  if (state.survey->origin == state.survey->base)
    return mission.run().emit(PublishPrepared{state.head, *state.judgement});
  mission.start_job(kOwnLane, ReplayJob{state.head, state.survey->base, title_of(state)},
                    [&mission](Result<std::string> commit) {
                      commit.ok() ? validate_replayed(mission, commit.value())
                                  : do_not_publish(mission, commit.error().what());
                    });
}

Publication publication_of(const Mission& mission) {
  const MissionState& state = mission.state();
  const double cost_usd = account_of(mission.run().transaction().batch(), mission.run().record()).spent_usd;
  const auto& validation = state.prepared->validation;
  Publication publication{
      state.survey->remote_url, state.delivered->branch,
      state.prepared->commit,   state.survey->base_branch,
      title_of(state),          report_of(state, validation, cost_usd, ReportReader::pull_request)};
  if (state.decision) {
    const auto approved = from_json<Publication>(state.decision->args);
    publication.title = approved.title;
    publication.body = approved.body;
    publication.base = approved.base;
  }
  return publication;
}

void hold_publication(Mission& mission, const Publication& publication, HoldQueued hold = {}) {
  hold.call_id = kPublishCall;
  hold.tool_name = kPublishTool;
  hold.args = to_json(publication);
  hold_for_review(mission, std::move(hold));
}

void open_pull_request(Mission& mission, const Publication& publication) {
  mission.run().emit(PublishStarted{publication});
  mission.run().transaction().batch().announce_external_call();
  const clients::NewPullRequest pull{publication.title, publication.body, publication.branch,
                                     publication.base};
  mission.ask_forge<clients::PullOutcome>(
      [pull, resume = mission.state().publish_resume](clients::Forge& forge, auto done) {
        forge.open_draft(pull, resume, done);
      },
      [&mission, publication](Result<clients::PullOutcome> given) {
        using enum clients::PullOutcome::Status;
        if (!given.ok()) return do_not_publish(mission, given.error().what());
        const clients::PullOutcome& outcome = given.value();
        if (outcome.status == opened) return mission.run().emit(PublishEnded{outcome.pull.url});
        if (!outcome.resume.is_null()) {
          return hold_publication(
              mission, publication,
              {.reason = "authorization_required", .note = outcome.problem, .resume = outcome.resume});
        }
        if (outcome.status == not_opened)
          do_not_publish(mission, "the branch is pushed, but " + outcome.problem);
      });
}

/// Pushing is safe to repeat, so it comes before the start is journaled.
void publish(Mission& mission, const Publication& publication) {
  mission.start_job(kOwnLane, PushJob{publication.commit, publication.branch},
                    [&mission, publication](const Result<bool>& pushed) {
                      pushed.ok() ? open_pull_request(mission, publication)
                                  : do_not_publish(mission, pushed.error().what());
                    });
}

/// Finding the pull request settles an unknown outcome. Not finding it does not: the call may yet arrive.
void look_for_pull_request(Mission& mission, const Publication& publication) {
  using Found = std::optional<clients::PullRequest>;
  mission.ask_forge<Found>(
      [head = publication.branch](clients::Forge& forge, auto done) { forge.find_pull_request(head, done); },
      [&mission, publication](Result<Found> found) {
        if (found.ok() && found.value()) return mission.run().emit(PublishEnded{found.value()->url});
        hold_publication(mission, publication, {.reason = std::string(kOutcomeUnknown)});
      });
}

void seek_approval(Mission& mission) {
  const Publication publication = publication_of(mission);
  const Ruling ruling = ruling_on(mission, kPublishTool, to_json(publication));
  if (ruling.action == Action::deny) return do_not_publish(mission, "the policy denies it: " + ruling.reason);
  const auto& approval = mission.state().decision;
  if (!approval && mission.run().log().rewound_by()) return look_for_pull_request(mission, publication);
  const bool is_released =
      approval ? !needs_another_reviewer(ruling, *approval) : ruling.action == Action::allow;
  is_released ? publish(mission, publication) : hold_publication(mission, publication);
}

}  // namespace

bool step_publishing(Mission& mission) {
  const MissionState& state = mission.state();
  if (!state.inputs.publish || state.published) return false;
  if (const auto verdict = state.judgement->verdict;
      verdict == workspace::Verdict::partial || verdict == workspace::Verdict::failed) {
    do_not_publish(mission, fmt::format("the verdict is {}", name_of(verdict)));
  } else if (!state.prepared) {
    prepare_publication(mission);
  } else if (state.publishing) {
    look_for_pull_request(mission, *state.publishing);
  } else if (!state.decision || state.decision->decision == Decision::approve) {
    seek_approval(mission);
  } else if (state.decision->decision == Decision::mark_done) {
    mission.run().emit(PublishEnded{});
  } else {
    do_not_publish(mission, refusal_of("publishing", *state.decision));
  }
  return true;
}

}  // namespace helix::actors
