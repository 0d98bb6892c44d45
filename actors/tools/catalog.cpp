#include "actors/tools/catalog.hpp"

#include <fmt/format.h>

#include "actors/tools/built_in.hpp"
#include "actors/tools/outside_tools.hpp"
#include "protocol/base/spelling.hpp"

namespace helix::actors {

void add_built_in_tools(Toolbox& toolbox) {
  add_lifecycle_tools(toolbox);
  add_memory_tools(toolbox);
  add_tree_tools(toolbox);
  add_send_email(toolbox);
  for (const auto& tool : {make_fetch_url(), make_web_search(), make_run_code()}) toolbox.add(tool);
}

void check_spelling(const PolicyRule& rule) {
  constexpr std::string_view kPrefix = "helix.";
  const std::string name = full_tool_name(rule.tool);
  if (!name.starts_with(kPrefix) || name.find_first_of("*?[") != std::string::npos) return;
  Services unused;
  Toolbox toolbox(unused);
  add_built_in_tools(toolbox);
  std::vector<std::string_view> known;
  const auto tool = toolbox.built_in(name);
  if (!tool) {
    for (const auto& [each, offer] : toolbox.built_ins())
      known.push_back(std::string_view(each->info().name).substr(kPrefix.size()));
    // Missions have tools of their own, so only a near miss is surely a mistake.
    if (const auto meant = probably_meant(name.substr(kPrefix.size()), known)) {
      fail(Code::invalid_params, "there is no tool {}; did you mean {}{}?", name, kPrefix, *meant);
    }
    return;
  }
  const JsonDoc schema(tool->info().parameters);
  for (const auto& [argument, description] : schema["properties"].members()) known.push_back(argument);
  for (const auto& [path, pattern] : rule.args) {
    const auto argument = std::string_view(path).substr(0, path.find('.'));
    if (schema["properties"][argument].exists()) continue;
    fail(Code::invalid_params, "{} has no argument \"{}\"; it has: {}", name, argument,
         fmt::join(known, ", "));
  }
}

}  // namespace helix::actors
