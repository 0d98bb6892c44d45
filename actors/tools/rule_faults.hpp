#pragma once

/// Why a rule cannot be evaluated, whatever a call's arguments are. The configuration refuses such a rule
/// where it can tell, `helix doctor` names it, and the gate holds the calls that it may have been meant for.

#include "actors/tools/tool.hpp"

namespace helix::actors {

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
