#pragma once

/// The tools of a model strategy's sub-run. Each call is a job for the executor of its attempt.

#include "actors/executor/jobs.hpp"
#include "actors/tools/tool.hpp"

namespace helix::actors {

/// The `workspace` of such a run.
struct WorktreeAddress {
  Site site;
  int lane = 0;
  Assignment assignment;

  HELIX_FIELDS(site, lane, assignment)
};

std::vector<std::string> worktree_tool_names();

std::unique_ptr<ToolSource> make_worktree_tools();

}  // namespace helix::actors
