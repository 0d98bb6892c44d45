#pragma once

/// What a key may write in an agent. Each function throws `authz_denied`, and names the limit.
///
/// An agent also keeps its maker's name, so that `budget_of` and the MCP servers hold it to the configuration
/// as that is when it runs.

#include "actors/tree/ledger.hpp"

namespace helix::actors {

void check_new_agent(const config::Limits& limits, const Definition& definition, const TopKey& maker);

/// Whoever can rewrite an agent can use all that it has. So a key may change another's agent only if that has
/// nothing that the key lacks, and may not loosen it.
void check_agent_change(const storage::Reader& rows, const config::Limits& limits, const Agent& before,
                        const Agent& after, const AgentEditor& editor, bool keeps_credentials);

}  // namespace helix::actors
