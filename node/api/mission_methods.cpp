/// The methods of `helix.missions`. Each takes `attempt` for one attempt's work in place of the result.

#include "actors/executor/repositories.hpp"
#include "actors/mission/state.hpp"
#include "node/api/methods.hpp"
#include "protocol/messages/executors.hpp"

namespace helix::node {
namespace {

KeptChange change_of(const MissionState& state, bool is_live, std::optional<int> wanted) {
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
template <class Kind>
void answer_about_change(const Call& call, IdSource& ids, const Executors& executors,
                         Json (*shape)(const ReplyOf<Kind>&)) {
  const auto run = call.named<Run>("run_id");
  const MissionState state = state_of(call.rows, run);
  const Kind job{change_of(state, run.is_live(), call.param<std::optional<int>>("attempt"))};
  MissionContext context{
      ids.next("job"),
      {.repo = state.survey->root, .node = state.inputs.node, .folder_id = state.inputs.folder_id}};
  context.root = state.survey->root;
  context.mirror = mirror_of(*state.survey);
  const auto answer = [&executors, id = context.run_id, reply = call.reply,
                       shape](Result<ReplyOf<Kind>> outcome) {
    executors.send(DismissLanes{id});
    reply(try_result([&] { return shape(outcome.value()); }));
  };
  send_job<Kind>(executors, {context, 0, job}, answer);
}

void mission_diff(const Call& call, IdSource& ids, const Executors& executors) {
  answer_about_change<DiffJob>(call, ids, executors,
                               [](const std::string& patch) { return json_object("patch_base64", patch); });
}

void mission_apply(const Call& call, IdSource& ids, const Executors& executors) {
  if (!call.caller.is_owner()) fail(ErrorKind::authz_denied, "only the owner may write to a checkout");
  answer_about_change<ApplyJob>(call, ids, executors, to_json<workspace::Applied>);
}

}  // namespace

MethodRows mission_methods(IdSource& ids, const Executors& executors) {
  return {
      {{"mission.diff", "run.read"}, given(mission_diff, ids, executors), "run_id attempt"},
      {{"mission.apply", "run.create"}, given(mission_apply, ids, executors), "run_id attempt"},
  };
}

}  // namespace helix::node
