#include "actors/tree/tree_decider.hpp"

#include "actors/tree/agents.hpp"
#include "actors/tree/audience.hpp"
#include "actors/tree/erasure.hpp"
#include "actors/tree/memory.hpp"
#include "actors/tree/messages.hpp"
#include "actors/tree/runs.hpp"
#include "actors/tree/subjects.hpp"

namespace helix::actors {
namespace {

/// Refuses a change that AEP forbids to an agent in this state.
void check_update(const Tree& tree, const Agent& before, const Agent& after) {
  if (before.lifecycle_state == Lifecycle::archived)
    fail(ErrorKind::lifecycle_conflict, "{} is archived", before.id);
  if (const auto raised = after.ceilings.first_above(before.ceilings)) {
    if (before.has_live_runs())
      fail(ErrorKind::lifecycle_conflict, "ceilings cannot rise while a run is live: {}", *raised);
    if (before.parent_agent_id)
      fail(ErrorKind::ceiling_exceeded, "a subagent's ceilings cannot rise: {}", *raised);
  }
  const Constitution& old = before.constitution;
  const Constitution& fresh = after.constitution;
  if (fresh.immutable_directives != old.immutable_directives &&
      !storage::select<Run>(tree.rows(), {"agent", before.id}, 1).empty()) {
    fail(ErrorKind::lifecycle_conflict, "immutable_directives cannot change once the agent has run");
  }
  const bool locked = old.mutable_prompt_policy == PromptPolicy::locked &&
                      fresh.mutable_prompt_policy == PromptPolicy::locked;
  if (locked && fresh.mutable_prompt != old.mutable_prompt) {
    fail(ErrorKind::constitution_policy_violation, "the prompt of {} is locked", before.id);
  }
}

void store_credentials(Tree& tree, storage::Secrets& secrets, const std::string& agent_id,
                       const ServerCredentials& credentials) {
  const auto before = storage::get<AgentCredentials>(tree.rows(), agent_id);
  if (!before && credentials.empty()) return;
  mask_server_credentials(secrets, tree.stream(), credentials);
  tree.save("agent.credentials_changed",
            AgentCredentials{agent_id, tree.transaction().keys().seal(to_json(credentials).text())},
            before ? &*before : nullptr);
}

}  // namespace

Json TreeDecider::decide(Tree& tree, AddAgent& add) const {
  store_credentials(tree, secrets, tree.stream(), add.credentials);
  return to_json(add_agent(tree, tree.stream(), std::move(add.definition), add.subject_ids, add.maker));
}

Json TreeDecider::decide(Tree& tree, const UpdateAgent& update) const {
  const auto before = storage::require<Agent>(tree.rows(), update.agent_id);
  Agent after = before;
  const auto take = [&patch = update.patch](std::string_view name, auto& field) {
    if (!patch[name].is_null()) read_json(patch[name], field, {nullptr, name});
  };
  take("name", after.name);
  take("metadata", after.metadata);
  take("ceilings", after.ceilings);
  take("budgets", after.budgets);
  take("constitution", after.constitution);
  if (update.patch["runner"].exists()) after.runner = update.runner;
  const bool attaches = !update.patch["external_mcp_servers"].is_null();
  if (attaches) after.external_mcp_servers = update.servers;
  check_agent_change(tree.rows(), tree.transaction().config()->limits, before, after, update.editor,
                     !attaches && has_server_credentials(tree.rows(), tree.transaction().keys(), before.id));
  check_update(tree, before, after);
  if (attaches) store_credentials(tree, secrets, before.id, update.credentials);
  if (after.constitution.mutable_prompt != before.constitution.mutable_prompt)
    record_prompt_edit(tree, before, after.constitution.mutable_prompt, "agent.update", update.editor.name,
                       {});
  return to_json(change_agent(tree, before, std::move(after)));
}

Json TreeDecider::decide(Tree& tree, const StartRun& start) {
  return to_json(start_run(tree, start.request, start.by));
}

Json TreeDecider::decide(Tree& tree, MemoryWrite& write) {
  return to_json(write_memory(tree, std::move(write), tree.stream(), {}));
}

Json TreeDecider::decide(Tree& tree, const MemoryFilter& filter) {
  return json_object("deleted", delete_memory(tree, filter));
}

Json TreeDecider::decide(Tree& tree, const SweepMemory& sweep) {
  for (const std::string& id : sweep.ids) {
    const auto record = storage::get<MemoryRecord>(tree.rows(), id);
    if (record && record->is_expired(tree.now())) tree.remove(kMemoryDeleted, *record);
  }
  return {};
}

Json TreeDecider::decide(Tree& tree, NewMessage& letter) {
  return to_json(send_message(tree, std::move(letter)));
}

Json TreeDecider::decide(Tree& tree, const DeleteArtifact& deletion) {
  delete_artifact(tree, storage::require<Artifact>(tree.rows(), deletion.artifact_id));
  return json_object("ok", true, "deleted", true);
}

Json TreeDecider::decide(Tree& tree, const RemoveRuns& removal) {
  LegalHolds legal_holds(removal.misplaced_holds);
  const auto is_held = [&](const RemoveRuns::Ended& old) {
    return legal_holds.cover_any(tree.rows(), united(old.run.subject_ids, old.run.touched_subject_ids));
  };
  if (std::ranges::any_of(removal.family, is_held))
    return to_json(Removed{.kept_for_legal_hold = removal.family.size()});
  Removed removed{.runs = removal.family.size()};
  for (const auto& [run, events, head, event_keys] : removal.family) {
    const auto holds = storage::select<Hold>(tree.rows(), {"run", run.id});
    const auto artifacts = storage::select<Artifact>(tree.rows(), {"run", run.id});
    removed.events += events;
    removed.holds += holds.size();
    removed.artifacts += artifacts.size();
    if (run.agent_id == kMissionAgent) removed.missions.push_back(run.id);
    if (removal.dry_run) continue;
    for (const Hold& hold : holds) storage::remove(tree.rows(), hold);
    for (const Artifact& artifact : artifacts) delete_artifact(tree, artifact);
    for (const std::string& key : event_keys) tree.rows().remove(key);
    storage::remove(tree.rows(), Account{run.id});
    storage::remove(tree.rows(), run);
    // What an export of the run can still be held against.
    tree.append({"run.removed", json_object("id", run.id, "count", events, "head", head)});
  }
  return to_json(removed);
}

}  // namespace helix::actors
