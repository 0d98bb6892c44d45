#include "protocol/mission.hpp"

#include <algorithm>

#include "protocol/base/text.hpp"

namespace helix {

bool meets(std::string_view verdict, Requirement least) {
  const auto ladder = enum_names(least);
  return std::ranges::find(ladder, verdict) <= std::ranges::find(ladder, name_of(least));
}

void MissionInputs::validate() const {
  if (!repo.starts_with('/')) fail(ErrorKind::invalid_params, "repo must be an absolute path");
  if (issue.value_or(1) < 1) fail(ErrorKind::invalid_params, "an issue's number is at least 1");
  if (base && from)
    fail(ErrorKind::invalid_params, "give either a base or an earlier run to continue, not both");
  if (change && (issue || from || plan || publish))
    fail(ErrorKind::invalid_params, "a check takes no issue, earlier run or plan, and publishes nothing");
  if (change && change->head && change->patch)
    fail(ErrorKind::invalid_params, "give either a head or a patch to check, not both");
  if (change && !change->patch.value_or("/").starts_with('/'))
    fail(ErrorKind::invalid_params, "the patch must be an absolute path");
  if (!(budget_usd.value_or(0) >= 0)) fail(ErrorKind::invalid_params, "the budget cannot be negative");
  if (deadline && parse_duration(*deadline).value_or(Millis(0)) <= Millis(0)) {
    fail(ErrorKind::invalid_params, "the deadline must be a duration such as 30m, not '{}'",
         one_line(*deadline));
  }
  for (const auto* texts : {&must_pass, &checks, &protect}) {
    if (std::ranges::any_of(*texts, [](const std::string& text) { return trim(text).empty(); })) {
      fail(ErrorKind::invalid_params, "a test's name, a check or a protected pattern cannot be empty");
    }
  }
}

void Plan::validate() const {
  if (phases.empty() || phases.size() > kMaxPhases) {
    fail(ErrorKind::invalid_params, "a plan has from 1 to {} phases", kMaxPhases);
  }
  int position = 0;
  for (const Phase& phase : phases) {
    ++position;
    if (trim(phase.goal).empty()) fail(ErrorKind::invalid_params, "phase {} has no goal", position);
    if (std::ranges::any_of(phase.depends_on, [&](int other) { return other < 1 || other >= position; })) {
      fail(ErrorKind::invalid_params, "phase {} can depend only on earlier phases, counted from 1", position);
    }
  }
}

}  // namespace helix
