#include "actors/tools/gate.hpp"

#include <algorithm>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>

#include "protocol/base/text.hpp"

namespace helix::actors {
namespace {

enum class Cover { none, some, all };

/// What separates the parts of an argument with this name.
std::string_view separators_of(std::string_view name) {
  constexpr auto kCommands = names("command", "cmd", "script", "shell", "code");
  constexpr auto kAddresses = names("to", "cc", "bcc", "recipient", "recipients");
  if (std::ranges::count(kCommands, name) > 0) return ";&|`()<>\n\r";
  return std::ranges::count(kAddresses, name) > 0 ? ",;\n\r" : "";
}

void add_parts(JsonView value, std::string_view separators, std::vector<std::string>& parts) {
  if (value.is_array()) {
    for (const JsonView item : value.items()) add_parts(item, separators, parts);
  } else if (value.is_string()) {
    std::vector<std::string> pieces;
    boost::split(pieces, value.view(), boost::is_any_of(separators));
    for (const std::string& piece : pieces) {
      if (pieces.size() == 1 || !trim(piece).empty()) parts.emplace_back(trim(piece));
    }
  } else if (!value.is_null()) {
    parts.push_back(value.json().text());
  }
}

bool climbs_out(std::string_view path) { return std::ranges::count(split(path, '/'), "..") > 0; }

Cover cover_of_argument(const PolicyRule& rule, const std::string& path, const std::string& pattern,
                        JsonView args) {
  const auto steps = split(path, '.');
  JsonView value = args;
  for (const std::string_view step : steps) value = value[step];
  if (value.is_string() && value.view() == pattern) return Cover::all;
  std::vector<std::string> parts;
  add_parts(value, separators_of(steps.back()), parts);
  if (rule.action != Action::allow) {
    if (value.is_string()) parts.push_back(value.string());
    const auto matches = [&](const std::string& part) {
      return glob_match(to_lower(pattern), to_lower(part));
    };
    return std::ranges::any_of(parts, matches) ? Cover::all : Cover::none;
  }
  const auto matches = [&](const std::string& part) { return glob_match(pattern, part); };
  if (std::ranges::none_of(parts, matches)) return Cover::none;
  const bool whole =
      std::ranges::all_of(parts, matches) && (pattern == "*" || std::ranges::none_of(parts, climbs_out));
  return whole ? Cover::all : Cover::some;
}

Cover cover_of(const PolicyRule& rule, std::string_view agent, const ToolInfo& tool, JsonView args) {
  const bool names_tool = glob_match(rule.tool, tool.name) || glob_match("helix." + rule.tool, tool.name) ||
                          (rule.action != Action::allow && !tool.configured_name.empty() &&
                           glob_match(rule.tool, tool.configured_name));
  const bool names_agent =
      rule.agent.empty() || glob_match(rule.agent, agent) || glob_match("agt_" + rule.agent, agent);
  Cover cover = names_tool && names_agent ? Cover::all : Cover::none;
  for (const auto& [path, pattern] : rule.args) {
    if (cover != Cover::none) cover = std::min(cover, cover_of_argument(rule, path, pattern, args));
  }
  return cover;
}

std::optional<Ruling> first_ruling(std::span<const PolicyRule> rules, std::string_view list,
                                   std::string_view agent, const ToolInfo& tool, const Json& args) {
  const bool reads_args =
      std::ranges::any_of(rules, [](const PolicyRule& rule) { return !rule.args.empty(); });
  const JsonDoc parsed = reads_args ? JsonDoc(args) : JsonDoc();
  std::optional<Ruling> partly_allowed;
  for (std::size_t index = 0; index < rules.size(); ++index) {
    const PolicyRule& rule = rules[index];
    const Cover cover = cover_of(rule, agent, tool, parsed);
    if (cover == Cover::none) continue;
    const std::string name = fmt::format("{}[{}]", list, index + 1);
    Ruling ruling{rule.action,
                  rule.effect.value_or(tool.effect),
                  name,
                  rule.reviewer,
                  rule.reason.empty() ? fmt::format("{} matches {}", name, rule.tool) : rule.reason,
                  rule.expires ? parse_duration(*rule.expires) : std::nullopt};
    if (cover == Cover::all) return ruling;
    if (partly_allowed) continue;
    ruling.action = Action::hold;
    ruling.effect = tool.effect;
    ruling.reason = name + " allows only part of this call";
    partly_allowed = std::move(ruling);
  }
  return partly_allowed;
}

}  // namespace

Ruling judge(const GateRules& rules, const ToolInfo& tool, const Json& args) {
  Ruling ruling{.effect = tool.effect, .rule = "default"};
  if (auto configured = first_ruling(rules.configured, "policy", rules.root_agent_id, tool, args)) {
    ruling = std::move(*configured);
  } else if (tool.effect == Effect::external) {
    ruling.action = Action::hold;
    ruling.reason = "the action cannot be undone";
  }
  auto own = first_ruling(rules.agents_own, "agent.policy", rules.root_agent_id, tool, args);
  if (!own || own->action <= ruling.action) return ruling;
  own->effect = std::max(own->effect, ruling.effect);
  return std::move(*own);
}

}  // namespace helix::actors
