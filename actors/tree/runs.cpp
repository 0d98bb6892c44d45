#include "actors/tree/runs.hpp"

#include "actors/tree/audience.hpp"
#include "actors/tree/signals.hpp"
#include "protocol/base/text.hpp"
#include "storage/row_keys.hpp"
#include "storage/schema.hpp"

namespace helix::actors {
namespace {

constexpr std::size_t kMaxGoalBytes = 1 << 20;

Lifecycle lifecycle_after(const Agent& agent, const Run& run) {
  if (agent.is_retired()) return agent.lifecycle_state;
  if (agent.running_runs > 0) return Lifecycle::active;
  if (agent.sleeping_runs > 0) return Lifecycle::sleeping;
  if (run.state == RunState::complete) return Lifecycle::complete;
  if (run.state == RunState::error) return Lifecycle::error;
  // Cancelling one run leaves its agent usable, but a subagent exists only for its run.
  return agent.parent_agent_id ? Lifecycle::cancelled : Lifecycle::active;
}

void update_agent_state(Tree& tree, const std::optional<Run>& before, const Run& after) {
  const auto stored = storage::get<Agent>(tree.rows(), after.agent_id);
  if (!stored) return;
  Agent agent = *stored;
  const auto count = [&agent](const Run& run, int change) {
    if (run.state == RunState::running) agent.running_runs += change;
    if (run.state == RunState::sleeping) agent.sleeping_runs += change;
  };
  if (before) count(*before, -1);
  count(after, +1);
  agent.lifecycle_state = lifecycle_after(agent, after);

  if (before && before->wake_at && before->wake_at == agent.next_wake_at) {
    agent.next_wake_at =
        agent.sleeping_runs > 0 ? storage::next_wake_after(tree.rows(), *before) : std::nullopt;
  }
  if (const auto wake = after.wake_at)
    agent.next_wake_at = std::min(*wake, agent.next_wake_at.value_or(*wake));
  storage::put(tree.rows(), agent, &*stored);
}

}  // namespace

void RunRequest::validate() const {
  if (trim(goal).empty() && agent_id != kMissionAgent)
    fail(ErrorKind::invalid_params, "goal must not be empty");
  if (goal.size() > kMaxGoalBytes) {
    fail(ErrorKind::invalid_params, "goal has {} bytes; the limit is {}", goal.size(), kMaxGoalBytes);
  }
  if (!inputs.is_object()) fail(ErrorKind::invalid_params, "inputs must be an object");
  if (budget_usd && *budget_usd < 0) fail(ErrorKind::invalid_params, "budget_usd cannot be negative");
  check_subject_ids(subject_ids);
}

Run begin_run(Tree& tree, const Agent& agent, RunStarted started) {
  started.run_id = tree.transaction().new_stream("run");
  started.agent_id = agent.id;
  started.root_agent_id = agent.root_agent_id;
  started.definition = agent;

  RunLog log(started.run_id);
  log.append(tree.transaction(), draft_of(started));
  return launch_run(tree, log);
}

Run launch_run(Tree& tree, RunLog& log) {
  const Run& run = log.record();
  log.project(tree.transaction());
  storage::put(tree.rows(), Account{run.id, log.started().budget_usd.value_or(0)}, nullptr);
  tree.note_subjects(run.subject_ids);
  run_changed(tree, std::nullopt, run);
  tree.transaction().tell_run(run.id, TakeTurn{});
  return run;
}

double budget_of(const Tree& tree, const Agent& agent) {
  const double usual = tree.transaction().config()->limits.budget_usd;
  const double own = AgentOptions::of(agent).budget_usd.value_or(usual);
  // A subagent has a copy of its root's budget, which may since have been lowered.
  const auto root =
      agent.parent_agent_id ? storage::get<Agent>(tree.rows(), agent.root_agent_id) : std::nullopt;
  return std::min({own, agent.created_by_key ? usual : own, root ? budget_of(tree, *root) : own});
}

Run start_run(Tree& tree, const RunRequest& request, const std::string& started_by) {
  storage::Batch& rows = tree.rows();
  std::string once_key;
  std::string digest;
  if (request.idempotency_key) {
    once_key =
        storage::kIdempotencyPrefix +
        rows.blind(
            json_object("by", started_by, "agent", request.agent_id, "key", request.idempotency_key).text());
    digest = rows.blind(request.as_asked.value_or(to_json(request).text()));
    if (const auto earlier = rows.get(once_key)) {
      if (!earlier->starts_with(digest)) {
        fail(ErrorKind::lifecycle_conflict, "this idempotency_key was already used with other parameters");
      }
      return storage::require<Run>(rows, earlier->substr(digest.size()));
    }
  }
  const auto agent = storage::require<Agent>(rows, request.agent_id);
  if (agent.is_retired())
    fail(ErrorKind::lifecycle_conflict, "{} is {}", agent.id, name_of(agent.lifecycle_state));

  const double budget = budget_of(tree, agent);
  RunStarted started{
      .started_by = started_by,
      .budget_usd = std::min(budget, request.budget_usd.value_or(budget)),
      .goal = request.goal,
      .inputs = request.inputs,
      .subject_ids = united({}, request.subject_ids.empty() ? agent.subject_ids : request.subject_ids)};
  // The run records its agent's prompts, so it holds data of the agent's subjects too.
  std::ranges::copy_if(agent.subject_ids, std::back_inserter(started.touched_subject_ids),
                       [&](const auto& id) {
                         return std::ranges::find(started.subject_ids, id) == started.subject_ids.end();
                       });
  // The journal may have forgotten the key, and then this is a repeat.
  if (request.idempotency_key) started.rewound_by = storage::pausing_rewind(rows);
  Run run = begin_run(tree, agent, std::move(started));
  if (request.idempotency_key) rows.put(once_key, digest + run.id);
  return run;
}

void run_changed(Tree& tree, const std::optional<Run>& before, const Run& after) {
  update_agent_state(tree, before, after);
  for (const std::string& run_id : after.ancestor_run_ids) {
    const auto above = storage::get<Run>(tree.rows(), run_id);
    if (!before || !above || !above->is_live()) continue;
    if (before->waits_for_person() != after.waits_for_person())
      send_signal(tree, run_id, Signal::Kind::descendant_waits);
    if (!after.is_live() && run_id == after.ancestor_run_ids.back())
      send_signal(tree, run_id, Signal::Kind::child_ended, after.id);
  }
  if (!after.is_live() && after.state != RunState::complete)
    signal_descendants(tree, after.id, Signal::Kind::cancel, "parent_stopped");
}

}  // namespace helix::actors
