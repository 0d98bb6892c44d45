#include "actors/mission/methods.hpp"

#include "actors/mission/admission.hpp"
#include "actors/mission/crew.hpp"
#include "protocol/base/ids.hpp"

namespace helix::actors {
namespace {

Change change_of(const MissionResult& result, std::optional<int> wanted) {
  if (wanted) {
    const auto found = std::ranges::find(result.attempts, *wanted, &AttemptSummary::attempt);
    if (found == result.attempts.end()) fail(Code::not_found, "{} has no attempt {}", result.run_id, *wanted);
    return {found->base, attempt_ref(result.run_id, *wanted)};
  }
  for (const AttemptSummary& each : result.attempts | std::views::reverse) {
    if (each.accepted) return {result.origin, attempt_ref(result.run_id, each.attempt)};
  }
  fail(Code::invalid_params, "{} has no accepted change; name one of its {} attempts", result.run_id,
       result.attempts.size());
}

/// Has an executor of its own do a job on the change that the call names.
template <class Job>
void answer_about_change(const Call& call, Json (*shape)(const typename Job::Reply&)) {
  const MissionResult result = ended_mission(call.named<Run>("run_id"));
  const Job job{change_of(result, call.param<std::optional<int>>("attempt"))};
  const Site site{new_id("job"), {.repo = result.repo}};
  Crew& crew = *call.services.crew;
  send_job(crew, site, 0, job,
           [&crew, id = site.run_id, reply = call.reply, shape](Result<typename Job::Reply> outcome) {
             crew.dismiss(id);
             reply(attempt([&] { return shape(outcome.value()); }));
           });
}

}  // namespace

void mission_diff(const Call& call) {
  answer_about_change<DiffJob>(call,
                               [](const std::string& patch) { return json_object("patch_base64", patch); });
}

void mission_apply(const Call& call) {
  if (call.caller.name != kOwner) fail(Code::authz_denied, "only the owner may write to a checkout");
  answer_about_change<ApplyJob>(call, to_json<workspace::Applied>);
}

}  // namespace helix::actors
