#include "actors/mission/report.hpp"

#include <algorithm>
#include <ranges>

#include "actors/mission/verdict.hpp"
#include "protocol/base/text.hpp"

namespace helix::actors {
namespace {

constexpr std::size_t kMaxSubjectBytes = 69;
constexpr std::size_t kMaxSlugBytes = 40;
constexpr std::size_t kMaxProseBytes = 1000;
constexpr std::size_t kMaxReportedNames = 30;
constexpr std::size_t kShortCommitDigits = 10;

/// One line of Markdown that shows `text` as it is, and mentions or links nobody.
std::string prose(std::string_view text) {
  std::string out;
  for (const char c : one_line(text, kMaxProseBytes)) {
    if (std::string_view("\\`*_[]<>|&~!#").find(c) != std::string_view::npos) out += '\\';
    out += c;
    if (c == '@' || c == '#') out += "<!---->";
  }
  return out;
}

std::string code_span(std::string_view text) {
  std::string line = one_line(text, kMaxProseBytes);
  std::ranges::replace(line, '`', '\'');
  return '`' + line + '`';
}

std::string indented_block(std::string_view text) {
  std::string out;
  const std::string shown = printable(trim(text));
  for (const std::string_view line : split(shown, '\n')) out += fmt::format("    {}\n", line);
  return out;
}

std::string list_of(std::string_view heading, const workspace::TestList& tests) {
  if (tests.empty()) return "";
  std::string out = fmt::format("\n{} ({}):\n\n", heading, tests.count);
  for (const std::string& name : tests.names | std::views::take(kMaxReportedNames))
    out += "- " + code_span(name) + '\n';
  if (std::cmp_greater(tests.count, kMaxReportedNames)) out += "- and more\n";
  return out;
}

template <class Item>
std::string section_of(std::string_view heading, const std::vector<Item>& items, const auto& text_for) {
  std::string out = items.empty() ? "" : fmt::format("\n{}:\n\n", heading);
  for (const Item& item : items | std::views::take(kMaxReportedNames)) out += "- " + text_for(item) + '\n';
  return items.size() > kMaxReportedNames ? out + "- and more\n" : out;
}

/// What to read first.
std::string findings(const workspace::Validation& verdict) {
  const auto lines = [](const LineRange& range) { return code_span(text_of(range)); };
  const std::string out =
      section_of("Doubts, each of which keeps the change unverified", verdict.doubts,
                 [](const Doubt& doubt) {
                   return (doubt.file.empty() ? "" : code_span(place_of(doubt.file, doubt.line)) + ": ") +
                          prose(doubt.reason);
                 }) +
      section_of("Existing tests that now expect something else", verdict.expectations,
                 [](const Expectation& each) {
                   return fmt::format("{}: {} becomes {}", code_span(place_of(each.file, each.line)),
                                      code_span(each.before), code_span(each.after));
                 }) +
      section_of("Changed lines that no test executes", verdict.unexecuted, lines) +
      section_of("Hunks without which the proving tests, and the others of their files, still pass",
                 verdict.unneeded, lines);
  return out.empty() ? "" : "\n## Read first\n" + out;
}

std::string evidence(const workspace::Validation& verdict) {
  std::string out =
      fmt::format("\n## Evidence\n\nHelix ran the tests itself on this tree; {} pass.", verdict.passed);
  if (verdict.proof == workspace::Proof::model_written) {
    out += " The tests that prove the change were written with it, so read them as part of it.";
  }
  if (verdict.traced && verdict.unexecuted.empty()) out += " They execute every changed line.";
  out += '\n' + list_of("Fail before, pass now", verdict.fixed) +
         list_of("Passed before, fail now", verdict.regressed) + list_of("Gone", verdict.vanished) +
         list_of("Now skipped", verdict.skipped) + list_of("Fail before and after", verdict.still_failing) +
         list_of("Flaky", verdict.flaky) + list_of("Could not run", verdict.could_not_run);
  if (const auto& timed = verdict.benchmark) {
    out += fmt::format("\nBenchmark: {0:.4g}{2} before, {1:.4g}{2} after.\n", timed->before, timed->after,
                       timed->unit);
  }
  for (const std::string& note : verdict.notes) out += '\n' + prose(note) + '\n';
  if (verdict.verdict == workspace::Verdict::refused && !verdict.output.empty())
    out += "\nWhat failed:\n\n" + indented_block(verdict.output);
  return out;
}

std::string the_change(const MissionState& state) {
  std::string out = "\n## Change\n\n";
  for (const workspace::FileChange& change : state.changes | std::views::take(kMaxReportedNames)) {
    out += fmt::format("- {} {}, +{} -{}\n", code_span(change.path), name_of(change.kind), change.lines_added,
                       change.lines_removed);
  }
  if (state.changes.size() > kMaxReportedNames)
    out += fmt::format("- {} files in all\n", state.changes.size());
  for (const Attempt& attempt : state.attempts) {
    const NamedStrategy& strategy = state.strategy(attempt.strategy);
    if (!attempt.accepted || strategy.is_command()) continue;
    out += strategy.search ? fmt::format(
                                 "\nThe `{}` search made this patch, with no model. It makes the tests pass; "
                                 "check that it is "
                                 "what was meant.",
                                 name_of(*strategy.search))
                           : fmt::format("\n{} says of its work:", code_span(strategy.name));
    out += "\n\n" + indented_block(attempt.work->summary);
  }
  return out;
}

std::string the_plan(const MissionState& state) {
  if (state.phases.size() < 2) return "";
  std::string out = "\n## Plan\n\n| Phase | Goal | Outcome |\n|---|---|---|\n";
  for (const PhaseState& phase : state.phases) {
    const std::string outcome = phase.status == PhaseStatus::accepted ? "accepted"
                                : phase.status == PhaseStatus::failed ? "failed: " + phase.reason
                                                                      : "not tried";
    out += fmt::format("| {} | {} | {}{} |\n", phase.number, prose(phase.goal), prose(outcome),
                       phase.superseded ? " (planned anew)" : "");
  }
  return out;
}

constexpr double kLeastShownUsd = 0.0001;

std::string the_attempts(const MissionState& state, double cost_usd) {
  std::string out =
      "\n## Attempts\n\n| Attempt | Phase | Strategy | Outcome | Cost | Time |\n|---|---|---|---|---|---|\n";
  for (const Attempt& attempt : state.attempts) {
    out += fmt::format("| {} | {} | {} | {}: {} | ${:.4f} | {:.1f} s |\n", attempt.attempt, attempt.phase,
                       prose(attempt.strategy), attempt.accepted ? "accepted" : "refused",
                       prose(attempt.reason), attempt.cost_usd(), attempt.seconds);
  }
  out += fmt::format(
      "\nThe mission cost ${:.4f}. Bidding cost ${:.4f} of that ({:.1f}%), and planning ${:.4f}.\n", cost_usd,
      state.bidding_cost_usd, cost_usd > 0 ? 100 * state.bidding_cost_usd / cost_usd : 0,
      state.planning_cost_usd);
  double unseen = cost_usd - state.bidding_cost_usd - state.planning_cost_usd;
  for (const Attempt& attempt : state.attempts) unseen -= attempt.cost_usd();
  if (unseen >= kLeastShownUsd)
    out += fmt::format("${:.4f} went on work that was cut off, or was set aside for it.\n", unseen);
  return out;
}

std::string the_nodes(const MissionState& state) {
  if (!state.ties) return "";
  const auto& tie = state.ties->tie;
  std::string out = fmt::format("\n## Nodes\n\nThe checkout is on {}.{}\n\n", code_span(state.ties->home),
                                tie.empty() ? "" : fmt::format(" All work stayed there, as {}.", prose(tie)));
  for (const Attempt& attempt : state.attempts) {
    if (attempt.node.empty()) continue;
    out += fmt::format("- Attempt {} ran on {}.", attempt.attempt, code_span(attempt.node));
    for (const AttemptDisplaced& move : attempt.moves)
      out += fmt::format(" It left {}: {}.", code_span(move.node), prose(move.reason));
    out += '\n';
  }
  return out;
}

std::string whereabouts(const MissionState& state) {
  const MissionSurveyed& survey = *state.survey;
  std::string out = fmt::format("\nThe base is {}{}.", code_span(survey.base.substr(0, kShortCommitDigits)),
                                survey.base_branch.empty() ? "" : " on " + code_span(survey.base_branch));
  if (state.delivered)
    out += fmt::format(" The result is on the branch {}.", code_span(state.delivered->branch));
  if (survey.origin != survey.base)
    out += " Your uncommitted work is a separate commit below it, which is never published.";
  if (!state.preflight->sandboxed) out += " Commands ran without the sandbox.";
  if (state.inputs.change) return out + '\n';
  return out + fmt::format(" `helix diff {} --attempt N` shows any attempt's work.\n", state.run_id);
}

std::string subject_for(const MissionState& state, const std::string& goal,
                        const workspace::Targets& targets) {
  if (goal == state.goal && state.issue) return one_line(state.issue->title, kMaxSubjectBytes);
  if (goal != kFailingTestsGoal || targets.tests.empty())
    return one_line(split(trim(goal), '\n').front(), kMaxSubjectBytes);
  const std::string& first = targets.tests.front();
  const std::string more =
      targets.tests.size() > 1 ? fmt::format(" and {} more", targets.tests.size() - 1) : "";
  return "Fix " + one_line(first.substr(first.rfind(':') + 1), kMaxSubjectBytes - 20) + more;
}

}  // namespace

MissionResult result_of(const MissionState& state, double cost_usd) {
  const workspace::Validation verdict = state.judgement ? *state.judgement : *verdict_from_phases(state);
  MissionResult result{.run_id = state.run_id,
                       .verdict = std::string(name_of(verdict.verdict)),
                       .kind = verdict.kind,
                       .doubts = verdict.doubts,
                       .expectations = verdict.expectations,
                       .unexecuted = verdict.unexecuted,
                       .unneeded = verdict.unneeded,
                       .summary = verdict.reason,
                       .fixed_tests = verdict.fixed.names,
                       .cost_usd = cost_usd,
                       .bidding_cost_usd = state.bidding_cost_usd,
                       .report_artifact_id = state.report_artifact_id};
  if (verdict.proof) result.proof = name_of(*verdict.proof);
  if (state.survey) {
    result.repo = state.survey->root;
    result.base = state.survey->base;
    result.base_branch = state.survey->base_branch;
    result.origin = state.survey->origin;
  }
  if (state.has_change()) result.commit = state.head;
  if (state.delivered) result.branch = state.delivered->branch;
  for (const Attempt& attempt : state.attempts) {
    result.attempts.push_back({attempt.attempt, attempt.phase, attempt.strategy, attempt.accepted,
                               attempt.closed ? attempt.reason : "the mission was stopped",
                               attempt.cost_usd(), attempt.base, attempt.ref});
  }
  if (state.published) {
    result.pull_request_url = state.published->url;
    result.not_published = state.published->problem;
  } else if (state.inputs.publish) {
    result.not_published = state.publishing
                               ? "the mission was stopped while it asked; look for the pull request"
                               : "the mission was stopped";
  }
  return result;
}

std::string report_of(const MissionState& state, const workspace::Validation& verdict, double cost_usd,
                      ReportReader reader) {
  std::string out = reader == ReportReader::user ? fmt::format("# {}\n\n", prose(title_of(state))) : "";
  out += fmt::format("**{}**{}{}: {}\n", name_of(verdict.verdict),
                     verdict.proof ? fmt::format(" (proof: {})", code_span(name_of(*verdict.proof))) : "",
                     verdict.kind ? fmt::format(" (kind: {})", code_span(name_of(*verdict.kind))) : "",
                     prose(verdict.reason));
  if (state.goal != kCheckGoal) out += fmt::format("\nGoal: {}\n", prose(state.goal));
  if (reader == ReportReader::user) out += whereabouts(state);
  if (state.issue) out += fmt::format("\n{} #{}.\n", verdict.proof ? "Fixes" : "For", state.issue->number);
  if (state.has_change()) out += findings(verdict) + evidence(verdict) + the_change(state);
  if (!state.inputs.change) out += the_plan(state) + the_attempts(state, cost_usd);
  return reader == ReportReader::user ? out + the_nodes(state) : out;
}

std::string title_of(const MissionState& state) { return subject_for(state, state.goal, state.targets); }

std::string commit_message(const MissionState& state, const PhaseState& phase) {
  const std::string subject = subject_for(state, phase.goal, phase.targets);
  const bool says_more = phase.goal != subject && phase.goal != kFailingTestsGoal;
  return says_more ? fmt::format("{}\n\n{}", subject, clip(phase.goal, kMaxProseBytes)) : subject;
}

std::string branch_name(const MissionState& state) {
  constexpr std::size_t kIdDigits = 6;
  std::string slug;
  for (const char c : to_lower(title_of(state)) + ' ') {
    const bool is_plain = (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9');
    if (is_plain || (!slug.empty() && slug.back() != '-')) slug += is_plain ? c : '-';
  }
  slug.resize(slug.rfind('-', kMaxSlugBytes) + 1);
  return fmt::format("helix/{}{}", slug, to_lower(state.run_id.substr(state.run_id.size() - kIdDigits)));
}

}  // namespace helix::actors
