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

// Why a rule cannot be evaluated, whatever a call's arguments are. The configuration refuses such a rule
// where it can tell, `helix doctor` names it, and the gate holds the calls that it may have been meant for.

/// Whether the rule's `tool` matches.
bool names_tool(const PolicyRule& rule, const ToolInfo& tool);

/// A comparison that is written as a glob.
std::optional<std::string> fault_of(std::string_view path, const Condition& condition);
/// That, an argument that the tool does not have, or bounds on one that is never a number.
std::optional<std::string> fault_of(std::string_view path, const Condition& condition, const Tool& tool);

/// Whether a rule for several tools is about an argument that this one lacks, and so is for the others.
/// `listed` is what the servers in use have.
bool is_for_other_tools(const PolicyRule& rule, std::string_view path, const Tool& tool,
                        const ToolList& listed);

/// Whether a rule names no tool that exists, and looks like a slip for this one of a server.
bool is_slip_for(const PolicyRule& rule, const ToolInfo& tool, const ToolList& listed);

/// All that is wrong with a rule, given every tool that the servers have.
std::vector<std::string> faults_of(const PolicyRule& rule, const ToolList& listed);

}  // namespace helix::actors
