/// The methods of `helix.missions`. Each takes `attempt` for one attempt's work in place of the result.

#include "actors/mission/admission.hpp"
#include "actors/mission/crew.hpp"
#include "node/api/methods.hpp"

namespace helix::actors {
namespace {

Change change_of(const MissionState& state, bool is_live, std::optional<int> wanted) {
  if (wanted) {
    if (*wanted < 1 || *wanted > std::ssize(state.attempts))
      fail(ErrorKind::not_found, "{} has no attempt {}", state.run_id, *wanted);
    return {.from = state.attempt(*wanted).base, .ref = attempt_ref(state.run_id, *wanted)};
  }
  // A reviewer must see exactly what would be published.
  if (is_live && state.prepared) return {state.survey->base, state.prepared->commit};
  if (!state.has_change()) {
    fail(ErrorKind::invalid_params, "{} has no accepted change{}", state.run_id,
         state.attempts.empty() ? "" : fmt::format("; name an attempt, from 1 to {}", state.attempts.size()));
  }
  return {state.survey->origin, state.head};
}

/// Has an executor of its own do a job on the change that the call names.
template <class Job>
void answer_about_change(const Call& call, IdSource& ids, Crew& crew,
                         Json (*shape)(const typename Job::Reply&)) {
  const auto run = call.named<Run>("run_id");
  const MissionState state = state_of(call.rows, run);
  const Job job{change_of(state, run.is_live(), call.param<std::optional<int>>("attempt"))};
  Site site{ids.next("job"),
            {.repo = state.survey->root, .node = state.inputs.node, .folder_id = state.inputs.folder_id}};
  site.root = state.survey->root;
  site.mirror = mirror_of(*state.survey);
  send_job(crew, site, 0, job,
           [&crew, id = site.run_id, reply = call.reply, shape](Result<typename Job::Reply> outcome) {
             crew.dismiss(id);
             reply(try_result([&] { return shape(outcome.value()); }));
           });
}

void mission_diff(const Call& call, IdSource& ids, Crew& crew) {
  answer_about_change<DiffJob>(call, ids, crew,
                               [](const std::string& patch) { return json_object("patch_base64", patch); });
}

void mission_apply(const Call& call, IdSource& ids, Crew& crew) {
  if (!call.caller.is_owner()) fail(ErrorKind::authz_denied, "only the owner may write to a checkout");
  answer_about_change<ApplyJob>(call, ids, crew, to_json<workspace::Applied>);
}

}  // namespace

MethodRows mission_methods(IdSource& ids, Crew& crew) {
  return {
      {{"mission.diff", "run.read"}, given(mission_diff, ids, crew), "run_id attempt"},
      {{"mission.apply", "run.create"}, given(mission_apply, ids, crew), "run_id attempt"},
  };
}

}  // namespace helix::actors
