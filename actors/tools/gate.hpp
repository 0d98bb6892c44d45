#pragma once

/// The policy decision that every tool call gets.

#include <span>

#include "actors/tools/tool.hpp"

namespace helix::actors {

struct Ruling {
  Action action = Action::allow;
  Effect effect = Effect::read;
  std::string rule;  ///< which rule decided: `policy[1]`, `agent.policy[1]` or `default`
  std::string reviewer{kOwner};
  std::string reason;
  std::optional<Millis> expires;
  std::optional<std::string> unchecked;  ///< see `Tool::vet`
};

struct GateRules {
  std::span<const PolicyRule> configured;
  std::span<const PolicyRule> agents_own;  ///< count only where they are stricter
  std::string_view root_agent_id;
  const ToolList* listed = nullptr;  ///< all that the run's servers have
};

/// Throws if the arguments do not fit the tool. Then the first matching rule wins; with none, an `external`
/// tool is held and any other allowed.
///
/// An argument is judged in parts: the items of a list, the addresses of a mail, the commands of a shell
/// line. A rule that holds or denies needs one part to match, and a rule that allows needs them all. If it
/// matches only some, and no later rule decides, the call is held. So is a call on which a rule cannot be
/// evaluated, unless a later rule denies it.
Ruling judge(const GateRules& rules, const Tool& tool, const Json& args);

}  // namespace helix::actors
