#include "actors/run/commands.hpp"

#include "actors/tree/agents.hpp"
#include "actors/tree/audience.hpp"
#include "protocol/events/agent.hpp"

namespace helix::actors {
namespace {

Agent with_prompt(Agent agent, std::string content) {
  agent.constitution.mutable_prompt = std::move(content);
  check_definition(agent);
  return agent;
}

void require_unlocked(const Agent& agent) {
  if (agent.constitution.mutable_prompt_policy == PromptPolicy::locked) {
    fail(ErrorKind::constitution_policy_violation, "the prompt of {} is locked", agent.id);
  }
}

Json apply_edit(RunCore& run, Tree& tree, const Agent& agent, const std::string& content,
                const std::string& reason, const std::optional<std::string>& approved_by) {
  change_agent(tree, agent, with_prompt(agent, content));
  const auto entry = record_prompt_edit(tree, agent, content, reason, approved_by, run.record().subject_ids);
  run.emit(PromptModified{entry.diff, reason, approved_by});
  if (run.record().is_live()) redefine(run);
  return json_object("applied", true, "history_entry_id", entry.id);
}

}  // namespace

Json modify_own_prompt(RunCore& run, Tree& tree, const std::string& content, const std::string& reason) {
  const auto agent = storage::require<Agent>(tree.rows(), run.record().agent_id);
  require_unlocked(agent);
  // Every later run reads the prompt, so an edit that may hold one subject's data needs a person's eye.
  const bool is_shared =
      AgentOptions::of(agent).share_memory || Audience{agent.subject_ids}.sees(run.record().subject_ids);
  if (agent.constitution.mutable_prompt_policy == PromptPolicy::automatic && is_shared) {
    return apply_edit(run, tree, agent, content, reason, std::nullopt);
  }
  with_prompt(agent, content);  // refuses now what could not be applied later
  const PromptChange change{tree.new_id("pch"),
                            agent.id,
                            run.record().id,
                            content,
                            prompt_diff(agent.constitution.mutable_prompt, content),
                            reason,
                            true,
                            run.record().subject_ids};
  tree.save("prompt.change_queued", change);
  run.emit(PromptChangeQueued{change.id, change.diff, reason});
  return json_object("queued", true, "pending_change_id", change.id);
}

Json decide_prompt_change(RunCore& run, Tree& tree, const DecidePromptChange& decision) {
  const auto& [change_id, approve, by, comment, editor] = decision;
  const auto change = storage::require<PromptChange>(tree.rows(), change_id);
  if (!change.pending) fail(ErrorKind::lifecycle_conflict, "{} is already decided", change.id);
  Json answer = json_object("applied", false);
  if (approve) {
    const auto agent = storage::require<Agent>(tree.rows(), change.agent_id);
    check_agent_change(tree.rows(), tree.transaction().config()->limits, agent, agent, editor,
                       has_server_credentials(tree.rows(), tree.transaction().keys(), agent.id));
    require_unlocked(agent);
    if (comment) run.emit(PromptChangeCommented{change.id, by, *comment});
    answer = apply_edit(run, tree, agent, change.content, change.reason, by);
  } else {
    run.emit(PromptChangeRejected{change.id, change.reason, by, comment});
  }
  tree.update("prompt.change_decided", change, [](PromptChange& decided) { decided.pending = false; });
  return answer;
}

}  // namespace helix::actors
