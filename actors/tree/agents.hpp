#pragma once

/// Making and changing the agents of a tree.

#include "actors/tree/ledger.hpp"

namespace helix::actors {

/// Adds an agent to the tree; it is the root if `id` names the tree's stream. A subagent has its parent's
/// maker.
Agent add_agent(Tree& tree, std::string id, Definition definition,
                const std::vector<std::string>& subject_ids, const TopKey& maker = {});

/// Stores a changed agent, and tells its live runs.
Agent change_agent(Tree& tree, const Agent& before, Agent after);

/// Creates or updates an agent that the configuration defines. While the definition is as before, the
/// agent is left alone, so that it keeps an edit of its own prompt.
void configure_agent(Tree& tree, const Definition& definition);

/// Sets an agent `cancelled` or `archived`, and cancels its runs.
Agent retire_agent(Tree& tree, const Agent& agent, Lifecycle state);

/// Throws `invalid_params` for a definition that could not run, or is beyond a limit.
void check_definition(const Definition& definition);

}  // namespace helix::actors
