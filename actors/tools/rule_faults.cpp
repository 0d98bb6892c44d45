#include "actors/tools/gate.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>

#include "actors/tools/catalog.hpp"
#include "protocol/base/text.hpp"
#include "protocol/schema/outline.hpp"

namespace helix::actors {
namespace {

/// `mcp.shop.` of `mcp.shop.refund`, and `helix.` of `helix.sleep`; empty if the name has no such start.
std::string_view source_of(std::string_view name) {
  const std::size_t dot = name.find('.', name.starts_with("mcp.") ? 4 : 0);
  return name.substr(0, dot == std::string_view::npos ? 0 : dot + 1);
}

ToolList tools_named_by(const PolicyRule& rule, const ToolList& listed) {
  ToolList named;
  for (const ToolList* tools : {&own_tools(), &listed}) {
    std::ranges::copy_if(*tools, std::back_inserter(named),
                         [&](const auto& tool) { return names_tool(rule, tool->info()); });
  }
  return named;
}

bool lists_argument(const ToolList& tools, std::string_view path) {
  return std::ranges::any_of(
      tools, [&](const auto& tool) { return outline_of(tool->schema().source(), path).is_listed; });
}

}  // namespace

bool names_tool(const PolicyRule& rule, const ToolInfo& tool) {
  return glob_match(rule.tool, tool.name) || glob_match("helix." + rule.tool, tool.name) ||
         (rule.action != Action::allow && !tool.configured_name.empty() &&
          glob_match(rule.tool, tool.configured_name));
}

std::optional<std::string> fault_of(std::string_view path, const Condition& condition) {
  if (!condition.looks_like_comparison()) return std::nullopt;
  return fmt::format(
      R"(args.{} = "{}" is a glob, and compares nothing; write bounds such as {{ gt = 100 }}, with gt, ge, lt or le)",
      one_line(path), one_line(*condition.glob));
}

std::optional<std::string> fault_of(std::string_view path, const Condition& condition, const Tool& tool) {
  const ArgumentOutline outline = outline_of(tool.schema().source(), path);
  if (!outline.exists) {
    return fmt::format("{} has no argument \"{}\"; it has: {}", tool.info().name, one_line(path),
                       outline.neighbours.empty()
                           ? "none"
                           : one_line(fmt::to_string(fmt::join(outline.neighbours, ", ")), 400));
  }
  if (!condition.glob && !outline.may_be_number)
    return fmt::format("the argument \"{}\" of {} is not a number", one_line(path), tool.info().name);
  return fault_of(path, condition);
}

bool is_for_other_tools(const PolicyRule& rule, std::string_view path, const Tool& tool,
                        const ToolList& listed) {
  if (!is_glob(rule.tool)) return false;
  const ArgumentOutline outline = outline_of(tool.schema().source(), path);
  if (outline.exists) return false;
  if (lists_argument(tools_named_by(rule, listed), path)) return true;
  // A rule for any tool of any server may be about one that this run does not use.
  const std::string_view source = source_of(rule.tool);
  const bool is_broad = (source.empty() || is_glob(source)) && is_glob(rule.tool.substr(source.size()));
  const std::vector<std::string_view> neighbours(outline.neighbours.begin(), outline.neighbours.end());
  return is_broad && std::ranges::none_of(split(path, '.'), [&](std::string_view name) {
           return probably_meant(name, neighbours).has_value();
         });
}

bool is_slip_for(const PolicyRule& rule, const ToolInfo& tool, const ToolList& listed) {
  const std::string_view source = source_of(tool.name);
  const bool is_for_another_source = !source_of(rule.tool).empty() && !rule.tool.starts_with(source);
  if (tool.is_own() || is_for_another_source || !tools_named_by(rule, listed).empty()) return false;
  // The tool's own name, or that by which a model knows it.
  if (!rule.tool.starts_with(source)) {
    return glob_match(rule.tool, tool.name.substr(source.size())) ||
           glob_match(rule.tool, boost::replace_all_copy(tool.name, ".", "__"));
  }
  std::vector<std::string_view> siblings;
  for (const auto& each : listed) {
    const std::string_view name = each->info().name;
    if (name.starts_with(source)) siblings.push_back(name.substr(source.size()));
  }
  return !is_glob(rule.tool) && probably_meant(std::string_view(rule.tool).substr(source.size()), siblings) ==
                                    std::string_view(tool.name).substr(source.size());
}

std::vector<std::string> faults_of(const PolicyRule& rule, const ToolList& listed) {
  const ToolList named = tools_named_by(rule, listed);
  if (named.empty()) {
    const auto meant = std::ranges::find_if(
        listed, [&](const auto& tool) { return is_slip_for(rule, tool->info(), listed); });
    return {fmt::format("no tool matches \"{}\"{}", one_line(rule.tool),
                        meant == listed.end() ? "" : "; did you mean " + (*meant)->info().name + "?")};
  }
  std::vector<std::string> faults;
  for (const auto& [path, condition] : rule.args) {
    if (named.size() > 1 && !lists_argument(named, path)) {
      faults.push_back(fmt::format("no tool that matches \"{}\" has an argument \"{}\"", one_line(rule.tool),
                                   one_line(path)));
      continue;
    }
    for (const auto& tool : named) {
      if (named.size() > 1 && !outline_of(tool->schema().source(), path).exists) continue;
      const auto fault = fault_of(path, condition, *tool);
      if (fault && std::ranges::count(faults, *fault) == 0) faults.push_back(*fault);
    }
  }
  return faults;
}

}  // namespace helix::actors
