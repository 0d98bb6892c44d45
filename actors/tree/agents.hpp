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

/// Creates or updates the root agent, as `ConfigureAgent` says.
void configure_agent(Tree& tree, const Definition& definition);

/// The lines that differ, as `- old` and `+ new`.
std::string prompt_diff(std::string_view before, std::string_view after);

/// Adds to the agent's history. The caller stores the agent with its new prompt.
PromptHistoryEntry record_prompt_edit(Tree& tree, const Agent& agent, std::string_view content,
                                      std::string reason, std::optional<std::string> approved_by,
                                      const std::vector<std::string>& subject_ids);

bool has_server_credentials(const storage::Reader& rows, const storage::DataFolder& keys,
                            const std::string& agent_id);

/// Only the runs of one tree meet an attached server, so its credentials are masked in that tree alone.
void mask_server_credentials(storage::Secrets& secrets, std::string_view tree,
                             const ServerCredentials& credentials);

/// Throws `invalid_params` for a definition that could not run, or is beyond a limit.
void check_definition(const Definition& definition);

// What a key may write in an agent. Each function throws `authz_denied`, and names the limit.
//
// An agent also keeps its maker's name, so that `budget_of` and the MCP servers hold it to the configuration
// as that is when it runs.

void check_new_agent(const config::Limits& limits, const Definition& definition, const TopKey& maker);

/// Whoever can rewrite an agent can use all that it has. So a key may change another's agent only if that has
/// nothing that the key lacks, and may not loosen it.
void check_agent_change(const storage::Reader& rows, const config::Limits& limits, const Agent& before,
                        const Agent& after, const AgentEditor& editor, bool keeps_credentials);

}  // namespace helix::actors
