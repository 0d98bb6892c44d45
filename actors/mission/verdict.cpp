#include "actors/mission/verdict.hpp"

#include "workspace/languages/source.hpp"
#include "workspace/validation/strings.hpp"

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
  partial.kind.reset();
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

BaselineJob check_targets(const MissionState& state) {
  return {state.survey->origin, state.inputs.must_pass, state.inputs.checks, std::vector<std::string>()};
}

std::optional<std::vector<std::string>> unplanned_targets(const MissionState& state) {
  using namespace workspace::validation;
  const auto is_search = [](const NamedStrategy& strategy) { return strategy.search.has_value(); };
  // A search cannot read a goal, and does nothing but repair failing tests.
  if ((state.goal == kFailingTestsGoal && !state.issue) ||
      std::ranges::all_of(state.preflight->strategies, is_search))
    return std::nullopt;
  const std::string asked = inquiry_of(state).goal;
  const auto words = workspace::words_in(asked);
  std::vector<std::string> named;
  std::ranges::copy_if(
      state.baseline->failing.names, std::back_inserter(named), [&](const std::string& test) {
        const std::string_view own = last_word(before(test, "["));
        const std::string_view file = before(before(test, "::"), " > ");
        return (matches_any(own, {"[Tt]est?*"}) && own != "tests" && std::ranges::count(words, own) > 0) ||
               (contains(file, ".") && contains(asked, file));
      });
  return named;
}

workspace::Inquiry inquiry_of(const MissionState& state) {
  constexpr std::size_t kMaxAskedBytes = 32'000;
  const bool is_check = state.inputs.change.has_value();
  if (is_check && state.goal == kCheckGoal) return {state.survey->earlier_goal, true};
  std::vector<std::string> asked = state.notes;
  asked.push_back(state.goal);
  if (!is_check) asked.push_back(state.survey->earlier_goal);
  if (state.issue) asked.push_back(state.issue->text);
  workspace::Inquiry inquiry{.explains = is_check};
  for (const std::string& text : asked) inquiry.goal += one_line(text, kMaxAskedBytes) + '\n';
  return inquiry;
}

}  // namespace helix::actors
