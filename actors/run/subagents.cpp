#include "actors/run/subagents.hpp"

#include "actors/tree/agents.hpp"
#include "actors/tree/audience.hpp"
#include "actors/tree/runs.hpp"

namespace helix::actors {
namespace {

/// The run and those above it, all of whose `max_subagents` a new child counts against.
std::vector<std::string> lineage(const Run& run) { return united(run.ancestor_run_ids, {run.id}); }

}  // namespace

Ceilings headroom(const RunCore& parent, const Tree& tree) {
  Ceilings left = parent.definition().ceilings;
  left.max_cycles -= parent.record().cycle_count;
  if (const auto deadline = parent.log().deadline()) {
    left.max_wall_seconds =
        static_cast<int>(std::chrono::ceil<std::chrono::seconds>(*deadline - tree.now()).count());
  }
  for (const std::string& run_id : lineage(parent.record())) {
    const auto above =
        storage::require<Agent>(tree.rows(), storage::require<Run>(tree.rows(), run_id).agent_id);
    const int used = storage::require<Account>(tree.rows(), run_id).descendants;
    left.max_subagents = std::min(left.max_subagents, above.ceilings.max_subagents - used);
  }
  return left;
}

Run spawn(RunCore& parent, Tree& tree, SpawnRequest request) {
  const Run& above = parent.record();
  if (above.ancestor_run_ids.size() >= kMaxSpawnDepth) {
    fail(ErrorKind::ceiling_exceeded, "subagents nest at most {} deep", kMaxSpawnDepth);
  }
  const Ceilings left = headroom(parent, tree);
  if (left.max_subagents < 1)
    fail(ErrorKind::ceiling_exceeded, "max_subagents is reached, here or further up the tree");
  if (const auto excess = request.definition.ceilings.first_above(left)) {
    fail(ErrorKind::ceiling_exceeded, "the child's {}, which is what its parent has left", *excess);
  }
  for (const std::string& run_id : above.ancestor_run_ids) {
    const RunState state = storage::require<Run>(tree.rows(), run_id).state;
    if (state == RunState::cancelled || state == RunState::error)
      fail(ErrorKind::lifecycle_conflict, "{} was stopped", run_id);
  }

  request.definition.parent_agent_id = above.agent_id;
  const Agent child = add_agent(tree, tree.new_id("agt"), std::move(request.definition), above.subject_ids);
  for (const std::string& run_id : lineage(above)) {
    Account account = storage::require<Account>(tree.rows(), run_id);
    ++account.descendants;
    storage::put(tree.rows(), account, &account);
  }
  Run run = begin_run(tree, child,
                      {.ancestor_run_ids = lineage(above),
                       .started_by = above.id,
                       .goal = std::move(request.goal),
                       .subject_ids = above.subject_ids,
                       .touched_subject_ids = above.touched_subject_ids,
                       .workspace = std::move(request.workspace),
                       .forked_from = above.forked_from,
                       .rewound_by = parent.log().rewound_by()});
  parent.emit(SubagentSpawned{child.id, run.id});
  return run;
}

}  // namespace helix::actors
