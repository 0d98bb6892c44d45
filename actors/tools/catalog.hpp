#pragma once

#include "actors/tools/toolbox.hpp"

namespace helix::actors {

/// Adds the tools that ship with the runtime, given those of built_in.hpp that act outside the journal.
void add_built_in_tools(Toolbox& toolbox, std::shared_ptr<const Tool> memory_search, const ToolList& outside);

/// Every `helix.*` name that a rule can be about: those tools, a worktree's, and a mission's plan and
/// publication. They are for their schemas, and not to be called.
const ToolList& own_tools();
/// By full name; null if there is none.
std::shared_ptr<const Tool> own_tool(std::string_view name);

/// Throws `invalid_params` for a rule that is wrong whatever tools the servers have: it writes a comparison
/// as a glob, or misspells one of Helix's own tools or their arguments.
void check_spelling(const PolicyRule& rule);

}  // namespace helix::actors
