#include "actors/tools/catalog.hpp"

#include <algorithm>

#include "actors/tools/built_in.hpp"
#include "actors/tools/gate.hpp"
#include "protocol/base/text.hpp"
#include "protocol/mission.hpp"
#include "workspace/tools/tools.hpp"

namespace helix::actors {
namespace {

constexpr std::string_view kPlanArguments = R"({
  "phases": {"type": "array", "items": {"properties": {
    "number": {"type": "integer"}, "goal": {"type": "string"},
    "must_pass": {"items": {"type": "string"}}, "depends_on": {"items": {"type": "integer"}}}}},
  "model": {"type": "string"}, "problem": {"type": "string"}, "cost_usd": {"type": "number"}})";
constexpr std::string_view kPublishArguments = R"({
  "remote": {"type": "string"}, "branch": {"type": "string"}, "commit": {"type": "string"},
  "base": {"type": "string"}, "title": {"type": "string"}, "body": {"type": "string"}})";

}  // namespace

void add_built_in_tools(Toolbox& toolbox, std::shared_ptr<const Tool> memory_search,
                        const ToolList& outside) {
  add_lifecycle_tools(toolbox);
  add_memory_tools(toolbox, std::move(memory_search));
  add_tree_tools(toolbox);
  for (const auto& tool : outside) toolbox.add(tool);
}

const ToolList& own_tools() {
  static const ToolList kTools = [] {
    Toolbox toolbox;
    add_built_in_tools(toolbox, std::make_shared<Tool>(memory_search_info()), {});
    ToolList tools;
    const auto add = [&tools](ToolInfo info) { tools.push_back(std::make_shared<Tool>(std::move(info))); };
    for (const auto& [tool, offer] : toolbox.built_ins()) add(tool->info());
    for (const auto info : {send_email_info, fetch_url_info, web_search_info, run_code_info}) add(info());
    for (const ToolSpec& spec : workspace::tool_specs()) add({"helix." + spec.name, "", spec.parameters});
    add({std::string(kPlanTool), "", object_schema(kPlanArguments)});
    add({std::string(kPublishTool), "", object_schema(kPublishArguments)});
    return tools;
  }();
  return kTools;
}

std::shared_ptr<const Tool> own_tool(std::string_view name) {
  const auto found =
      std::ranges::find_if(own_tools(), [&](const auto& tool) { return tool->info().name == name; });
  return found == own_tools().end() ? nullptr : *found;
}

void check_spelling(const PolicyRule& rule) {
  constexpr std::string_view kPrefix = "helix.";
  for (const auto& [path, condition] : rule.args) {
    if (const auto fault = fault_of(path, condition)) fail(ErrorKind::invalid_params, "{}", *fault);
  }
  const std::string name = full_tool_name(rule.tool);
  if (!name.starts_with(kPrefix) || name.find_first_of("*?[") != std::string::npos) return;
  if (const auto tool = own_tool(name)) {
    for (const auto& [path, condition] : rule.args) {
      if (const auto fault = fault_of(path, condition, *tool)) fail(ErrorKind::invalid_params, "{}", *fault);
    }
    return;
  }
  std::vector<std::string_view> known;
  for (const auto& tool : own_tools())
    known.push_back(std::string_view(tool->info().name).substr(kPrefix.size()));
  if (const auto meant = probably_meant(name.substr(kPrefix.size()), known))
    fail(ErrorKind::invalid_params, "there is no tool {}; did you mean {}{}?", name, kPrefix, *meant);
}

}  // namespace helix::actors
