#pragma once

/// The tools of a model strategy's sub-run. Each call is a job for the executor of its attempt.

#include "actors/tools/tool.hpp"
#include "protocol/messages/executors.hpp"

namespace helix::actors {

/// The `workspace` of such a run.
struct WorktreeAddress {
  MissionContext context;
  int lane = 0;
  Assignment assignment;

  HELIX_FIELDS(RENAMED("site", context), lane, assignment)
};

std::vector<std::string> worktree_tool_names();

std::unique_ptr<ToolSource> make_worktree_tools(const Executors& executors);

}  // namespace helix::actors
