#include "actors/tree/agents.hpp"

namespace helix::actors {
namespace {

double written_budget(const Definition& definition, const config::Limits& limits) {
  return AgentOptions::of(definition).budget_usd.value_or(limits.budget_usd);
}

void check_key_budget(const Definition& definition, const config::Limits& limits) {
  if (const double budget = written_budget(definition, limits); budget > limits.budget_usd) {
    fail(ErrorKind::authz_denied,
         "an agent that a key writes may spend at most limits.budget_usd, ${:g}, not ${:g}",
         limits.budget_usd, budget);
  }
}

void check_key_ceilings(const Definition& definition, const config::Limits& limits) {
  if (!limits.key_ceilings) return;
  if (const auto excess = definition.ceilings.first_above(*limits.key_ceilings))
    fail(ErrorKind::authz_denied, "an agent that a key writes is held to limits.key_ceilings: {}", *excess);
}

/// The first rule that matches decides, so only rules at the end can be added safely.
bool keeps_policy(const Agent& before, const Agent& after) {
  const auto kept = AgentOptions::of(before).policy;
  auto rules = AgentOptions::of(after).policy;
  rules.resize(std::min(rules.size(), kept.size()));
  return to_json(rules) == to_json(kept);
}

/// What the change would give a key that did not make the agent, if anything.
std::optional<std::string> gain_from(const storage::Reader& rows, const config::Limits& limits,
                                     const Agent& before, const Agent& after, const AgentEditor& editor,
                                     bool keeps_credentials) {
  if (const auto root = storage::get<Agent>(rows, before.root_agent_id); root && root->source_sha256)
    return "change a subagent of an agent that the configuration defines";
  if (written_budget(after, limits) > written_budget(before, limits)) return "raise its budget";
  if (const auto excess = after.ceilings.first_above(before.ceilings))
    return "raise its ceilings: " + *excess;
  if (!keeps_policy(before, after)) return "change the rules of its policy, only add to them";
  if (AgentOptions::of(after).share_memory && !AgentOptions::of(before).share_memory)
    return "share its memory between subjects";
  if (keeps_credentials) return "use the credentials of its MCP servers: give external_mcp_servers anew";
  for (const auto& [name, url, is_in_toolset] : editor.closed_servers) {
    if (is_in_toolset || std::ranges::count(after.external_mcp_servers, url, &AttachedServer::url) > 0)
      return fmt::format("change an agent that uses [mcp.{}], whose `keys` do not name it", name);
  }
  return std::nullopt;
}

}  // namespace

void check_new_agent(const config::Limits& limits, const Definition& definition, const TopKey& maker) {
  if (!maker) return;
  check_key_budget(definition, limits);
  check_key_ceilings(definition, limits);
}

void check_agent_change(const storage::Reader& rows, const config::Limits& limits, const Agent& before,
                        const Agent& after, const AgentEditor& editor, bool keeps_credentials) {
  if (editor.key && editor.key != before.created_by_key) {
    if (const auto gain = gain_from(rows, limits, before, after, editor, keeps_credentials))
      fail(ErrorKind::authz_denied, "the key \"{}\" did not make {}, so it cannot {}", *editor.key, before.id,
           *gain);
    return check_new_agent(limits, after, editor.key);
  }
  if (!before.created_by_key) return;
  // Limits that have since been lowered must not stand in the way of other changes.
  if (written_budget(after, limits) > written_budget(before, limits)) check_key_budget(after, limits);
  if (after.ceilings.first_above(before.ceilings)) check_key_ceilings(after, limits);
}

}  // namespace helix::actors
