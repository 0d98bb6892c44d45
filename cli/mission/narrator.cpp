#include "cli/mission/narrator.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "protocol/base/text.hpp"
#include "protocol/events/mission.hpp"
#include "protocol/hold.hpp"
#include "protocol/validation.hpp"
#include "sim/bids.hpp"
#include "workspace/git/mirror.hpp"

namespace helix::cli {
namespace {

constexpr std::size_t kMaxToldBytes = 400;
constexpr std::size_t kMaxToldNames = 5;
constexpr std::size_t kLabelBytes = 11;

/// An unlabelled line carries on from the one above.
std::string told(std::string_view label, std::string_view text) {
  return fmt::format("{:<{}}{}\n", label, kLabelBytes, one_line(text, kMaxToldBytes));
}

std::string_view short_commit(std::string_view commit) { return commit.substr(0, 7); }

std::string dollars(double usd) {
  return usd == 0 || usd >= 0.1 ? fmt::format("${:.2f}", usd) : fmt::format("${:.4f}", usd);
}

std::string each_told(std::string_view what, const std::vector<std::string>& names) {
  std::string text;
  for (const std::string& name : names | std::views::take(kMaxToldNames))
    text += told("", fmt::format("{} {}", what, name));
  if (names.size() > kMaxToldNames)
    text += told("", fmt::format("and {} more", names.size() - kMaxToldNames));
  return text;
}

std::string forecast_text(const sim::Forecast& forecast) {
  const sim::Estimate& cost = forecast.cost_usd;
  return fmt::format("chance {:.0f}% ({:.0f}-{:.0f}%), {}", 100 * forecast.chance.mean,
                     100 * forecast.chance.low, 100 * forecast.chance.high,
                     cost.high == 0 ? "free"
                                    : fmt::format("cost {} ({}-{})", dollars(cost.mean), dollars(cost.low),
                                                  dollars(cost.high)));
}

template <class Item>
std::string listed(std::string_view label, const std::vector<Item>& items, const auto& text_for) {
  std::string text;
  for (const Item& item : items | std::views::take(kMaxToldNames))
    text += told(std::exchange(label, ""), text_for(item));
  return items.size() > kMaxToldNames
             ? text + told("", fmt::format("and {} more", items.size() - kMaxToldNames))
             : text;
}

std::string verdict_line(const MissionResult& result) {
  return '\n' + told(result.verdict,
                     result.summary + (result.proof ? fmt::format(" (proof: {})", *result.proof) : "") +
                         (result.kind ? fmt::format(" (kind: {})", name_of(*result.kind)) : ""));
}

/// The first doubt is the verdict's own reason.
std::string findings_of(const MissionResult& result) {
  const auto as_text = [](const auto& each) { return text_of(each); };
  const std::vector<Doubt> others(result.doubts.begin() + (result.doubts.empty() ? 0 : 1),
                                  result.doubts.end());
  return listed("doubt", others, as_text) +
         listed("expects", result.expectations,
                [](const Expectation& each) {
                  return fmt::format("{}: `{}`, and no longer `{}`", place_of(each.file, each.line),
                                     each.after, each.before);
                }) +
         listed("not run", result.unexecuted,
                [](const LineRange& lines) { return text_of(lines) + " is executed by no test"; }) +
         listed("unneeded", result.unneeded,
                [](const LineRange& lines) { return text_of(lines) + " is not needed by the proof"; });
}

std::string tell_change(const MissionSurveyed& survey) {
  const auto& changes = *survey.changes;
  workspace::FileChange all;
  for (const workspace::FileChange& change : changes) {
    all.lines_added += change.lines_added;
    all.lines_removed += change.lines_removed;
  }
  return told("change",
              fmt::format("{} file{}, +{} -{}, against {}{}", changes.size(), changes.size() == 1 ? "" : "s",
                          all.lines_added, all.lines_removed, short_commit(survey.base),
                          survey.base_branch.empty() ? "" : " on " + survey.base_branch));
}

std::string tell(const MissionSurveyed& survey) {
  if (survey.changes) return tell_change(survey);
  return told("survey", fmt::format("{} at {}{}{}{}", survey.root, short_commit(survey.base),
                                    survey.base_branch.empty() ? "" : " on " + survey.base_branch,
                                    survey.origin == survey.base ? "" : ", with uncommitted work",
                                    survey.start == survey.origin ? "" : ", after the earlier result"));
}

std::string tell(const MissionTies& ties) {
  return told("home", ties.tie.empty() ? ties.home + "; attempts may run on any node"
                                       : fmt::format("{}; all work stays there, as {}", ties.home, ties.tie));
}

std::string tell(const MissionDelayed& delayed) {
  return told("wait", delayed.attempt == 0 ? delayed.reason
                                           : fmt::format("attempt {}: {}", delayed.attempt, delayed.reason));
}

std::string tell(const MissionPreflight& preflight) {
  std::vector<std::string> names;
  std::ranges::transform(preflight.strategies, std::back_inserter(names), &NamedStrategy::name);
  std::string text = told(
      "preflight", fmt::format("{}; budget {}; {}", fmt::join(names, ", "), dollars(preflight.budget_usd),
                               preflight.sandboxed ? "sandboxed" : "NOT SANDBOXED"));
  for (const Unavailable& each : preflight.unavailable)
    text += told("", fmt::format("without {}: {}", each.strategy, each.reason));
  return text;
}

std::string tell(const IssueRead& issue) {
  return told("issue", fmt::format("#{} {}", issue.number, issue.title));
}

std::string tell(const MissionBaseline& measured) {
  const auto& baseline = measured.baseline;
  std::string text = told("baseline", baseline.reason + (baseline.cached ? " (cached)" : ""));
  if (baseline.state == workspace::BaselineState::cannot_run)
    text += printable(clip_middle(trim(baseline.output), 2000)) + '\n';
  return text + each_told("could not run:", baseline.could_not_run.names);
}

std::string tell(const PlanDrafted& draft) {
  std::string text = draft.problem.empty() ? "" : told("plan", "the planner gave none: " + draft.problem);
  if (draft.model.empty() || !draft.problem.empty()) return text;
  text = told("plan", fmt::format("by {}, for {}", draft.model, dollars(draft.cost_usd)));
  for (const Phase& phase : draft.phases) {
    text += told("", fmt::format("{}. {}{}", phase.number, phase.goal,
                                 phase.depends_on.empty()
                                     ? ""
                                     : fmt::format(" (after {})", fmt::join(phase.depends_on, ", "))));
  }
  return text;
}

std::string tell(const PhaseStarted& started) {
  const auto& targets = started.targets;
  return told(fmt::format("phase {}", started.phase),
              fmt::format("{} (from {})", started.goal, short_commit(started.base))) +
         each_told("must pass:", targets.tests) + each_told("must be written:", targets.unwritten) +
         each_told("must succeed:", targets.checks) + each_told("note:", targets.notes);
}

std::string tell(const BidsOpened& opened) {
  return opened.skipped
             ? told("bids", "no model is asked, as no bid could change the choice by enough to pay for it")
             : "";
}

std::string tell(const BidPlaced& bid) {
  if (!bid.confidence) return told("bid", fmt::format("{} makes none: {}", bid.strategy, bid.summary));
  return told("bid", fmt::format("{}, {:.0f}% sure: {}", bid.strategy, 100 * *bid.confidence, bid.summary));
}

std::string tell(const BidsSimulated& simulated) {
  const auto& decision = simulated.decision;
  std::string text = told("simulate", fmt::format("{} rollouts, {} past outcomes, 90% intervals",
                                                  decision.rollouts, simulated.history));
  for (const sim::Prospect& each : decision.prospects)
    text += told("", fmt::format("{}: {}", each.strategy, forecast_text(each.forecast)));
  for (const auto& each : simulated.duplicates) {
    text += told("", fmt::format("{} bids the same as {}", each.strategy, each.same_as));
  }
  if (decision.plan.empty()) return text + told("decide", decision.reason);
  return text +
         told("decide",
              fmt::format("{}: {}", fmt::join(decision.plan, ", then "), forecast_text(decision.forecast))) +
         told("", decision.reason);
}

std::string tell(const StandbyPromoted& promoted) {
  return told("promote", fmt::format("{} takes over from {}", promoted.strategy, promoted.replaces));
}

std::string tell(const BidsReopened& reopened) {
  return told("rebid", fmt::format("round {}, told what failed", reopened.round));
}

std::string tell(const AttemptStarted& started) {
  return told(fmt::format("attempt {}", started.attempt), started.strategy);
}

std::string tell(const AttemptPlaced& placed) {
  return told("place", fmt::format("attempt {} on {}{}", placed.attempt, placed.node,
                                   placed.tie.empty() ? "" : ", as " + placed.tie));
}

std::string tell(const AttemptDisplaced& displaced) {
  return told("move",
              fmt::format("attempt {} leaves {}: {}", displaced.attempt, displaced.node, displaced.reason));
}

std::string tell(const AttemptExecuted& work) {
  if (work.commit.empty()) return "";
  return told("", fmt::format("changed {}{}", fmt::join(work.files, ", "),
                              work.cost_usd > 0 ? " for " + dollars(work.cost_usd) : "")) +
         told("", work.summary);
}

std::string tell(const AttemptValidated& validated) {
  const auto& validation = validated.validation;
  return told("validate",
              fmt::format("attempt {} is {}: {}", validated.attempt,
                          validated.accepted ? name_of(validation.verdict) : "refused", validation.reason));
}

std::string tell(const AttemptRolledBack& back) {
  return told("roll back",
              fmt::format("attempt {} to {}; its work is kept", back.attempt, short_commit(back.to)));
}

std::string tell(const CheckpointAccepted& checkpoint) {
  return told("checkpoint", fmt::format("{}, by {}", short_commit(checkpoint.commit), checkpoint.strategy));
}

std::string tell(const PhaseFailed& failed) {
  return told(fmt::format("phase {}", failed.phase), "failed: " + failed.reason);
}

std::string tell(const HoldQueued& hold) {
  const JsonDoc args(hold.args);
  if (hold.tool_name == kPlanTool)
    return told("plan", "it waits for approval; `helix holds` shows it in full");
  return told("publish",
              fmt::format("a draft pull request into {} of {} waits for approval; `helix holds` shows it",
                          args["base"].view().empty() ? "the default branch" : args["base"].view(),
                          args["remote"].view())) +
         (hold.note.empty() ? "" : told("", hold.note));
}

std::string tell(const PublishStarted& started) {
  return told("publish",
              fmt::format("pushed {} to {}", started.publication.branch, started.publication.remote));
}

template <class... Events>
std::string tell_any(std::string_view type, JsonView payload) {
  return ((type == Events::kType ? tell(from_json<Events>(payload)) : std::string()) + ...);
}

}  // namespace

std::string narrate_mission_start(std::string_view run_id) { return told("mission", run_id); }

std::string narrate_aside(std::string_view lines) {
  std::string text;
  for (const std::string_view line : split(lines, '\n')) text += told("", line);
  return text;
}

std::string narrate_mission_event(std::string_view type, JsonView payload) {
  return tell_any<MissionSurveyed, MissionTies, MissionDelayed, AttemptPlaced, AttemptDisplaced,
                  MissionPreflight, IssueRead, MissionBaseline, PlanDrafted, PhaseStarted, BidsOpened,
                  BidPlaced, BidsSimulated, StandbyPromoted, BidsReopened, AttemptStarted, AttemptExecuted,
                  AttemptValidated, AttemptRolledBack, CheckpointAccepted, PhaseFailed, HoldQueued,
                  PublishStarted>(type, payload);
}

std::string narrate_mission_result(const MissionResult& result) {
  std::string text = verdict_line(result) + each_told("fixed:", result.fixed_tests) + findings_of(result);
  if (result.branch) text += told("branch", *result.branch);
  if (result.pull_request_url) text += told("published", *result.pull_request_url);
  if (result.not_published) text += told("publish", "not done: " + *result.not_published);
  text += told("cost", fmt::format("{}, of which bidding {}", dollars(result.cost_usd),
                                   dollars(result.bidding_cost_usd)));
  if (result.report_artifact_id) text += told("next", "helix report " + result.run_id);
  if (result.commit)
    return text + told("", "helix diff " + result.run_id) + told("", "helix apply " + result.run_id);
  return result.attempts.empty()
             ? text
             : text +
                   told("", fmt::format("helix diff {} --attempt {}", result.run_id, result.attempts.size()));
}

std::string narrate_check_result(const MissionResult& result, const Json& judged) {
  constexpr std::size_t kMaxShownOutputBytes = 1500;
  const auto validation = from_json<workspace::Validation>(judged);
  const auto itself = [](const std::string& text) { return text; };
  std::string text = verdict_line(result);
  if (!validation.output.empty())
    text += narrate_aside(clip_middle(trim(validation.output), kMaxShownOutputBytes));
  if (result.proof == name_of(workspace::Proof::model_written))
    text += told("", "the change brings these tests itself, so read them as part of it");
  if (validation.accepted()) {
    text += told("tests", fmt::format("{} pass", validation.passed));
    for (const auto& [tests, fate] : {std::pair(&validation.still_failing, "fail, as on the base"),
                                      {&validation.flaky, "flaky"},
                                      {&validation.could_not_run, "could not run"}}) {
      if (!tests->empty()) text += told("", fmt::format("{} {}: {}", tests->count, fate, tests->text()));
    }
  }
  if (validation.traced && validation.unexecuted.empty()) text += told("", "they execute every changed line");
  return text + findings_of(result) + listed("note", validation.notes, itself) +
         told("next", "helix report " + result.run_id);
}

Styled with_labels_in(Tone tone, std::string_view lines) {
  Styled text;
  while (!lines.empty()) {
    const std::string_view line = lines.substr(0, std::min(lines.find('\n'), lines.size() - 1) + 1);
    lines.remove_prefix(line.size());
    const bool labelled = line.size() > kLabelBytes && line.front() != ' ' && line[kLabelBytes - 1] == ' ';
    if (labelled) text.add(line.substr(0, kLabelBytes), std::exchange(tone, Tone::accent));
    text.add(line.substr(labelled ? kLabelBytes : 0));
  }
  return text;
}

}  // namespace helix::cli
