#include "actors/tools/gate.hpp"

#include <algorithm>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>

#include "protocol/base/text.hpp"
#include "protocol/schema/json_schema.hpp"
#include "protocol/schema/outline.hpp"

namespace helix::actors {
namespace {

/// How far a rule matches. Of several conditions, the least counts.
enum class Cover { none, unknown, some, all };

struct Match {
  Cover cover = Cover::all;
  std::string why;  ///< it is unknown
};

/// A call as policy sees it.
struct GatedCall {
  const Tool& tool;
  const Json& given;
  const std::optional<std::string>& unchecked;
  const ToolList& listed;
  std::string_view agent;
  std::optional<JsonDoc> view;

  /// Parsed only for a rule that reads them.
  JsonView args() { return view ? *view : view.emplace(tool.policy_view(given)); }
};

/// What separates the parts of an argument with this name.
std::string_view separators_of(std::string_view name) {
  constexpr auto kCommands = names("command", "cmd", "script", "shell", "code");
  constexpr auto kAddresses = names("to", "cc", "bcc", "recipient", "recipients");
  if (std::ranges::count(kCommands, name) > 0) return ";&|`()<>\n\r";
  return std::ranges::count(kAddresses, name) > 0 ? ",;\n\r" : "";
}

/// Gathers the values at a path, through any lists. One that is left out is added as null, and the result is
/// false if something on the way is not an object.
bool add_values(JsonView value, std::span<const std::string_view> steps, std::vector<JsonView>& values) {
  if (value.is_array())
    return std::ranges::all_of(value.items(), [&](JsonView item) { return add_values(item, steps, values); });
  if (!steps.empty() && !value.is_null())
    return value.is_object() && add_values(value[steps.front()], steps.subspan(1), values);
  values.push_back(value);
  return true;
}

void add_parts(JsonView value, std::string_view separators, std::vector<std::string>& parts) {
  if (value.is_string()) {
    std::vector<std::string> pieces;
    boost::split(pieces, value.view(), boost::is_any_of(separators));
    for (const std::string& piece : pieces) {
      if (pieces.size() == 1 || !trim(piece).empty()) parts.emplace_back(trim(piece));
    }
  } else if (!value.is_null()) {
    parts.push_back(value.is_integer() ? std::to_string(value.integer()) : value.json().text());
  }
}

bool climbs_out(std::string_view path) { return std::ranges::count(split(path, '/'), "..") > 0; }

/// A URL's host, with its login and port; empty for any other text.
std::string_view authority_of(std::string_view url, std::string_view ends) {
  const std::size_t scheme = url.find("://");
  if (scheme == std::string_view::npos || url.find_first_of(" /") < scheme) return {};
  return url.substr(scheme + 3, url.find_first_of(ends, scheme + 3) - scheme - 3);
}

/// In a glob for URLs, a star in the host does not reach into the path.
bool allows_text(std::string_view glob, std::string_view text) {
  const std::string_view host = authority_of(glob, "/");
  return glob_match(glob, text) && (host.empty() || glob_match(host, authority_of(text, "/?#\\")));
}

/// Whether its digits say nothing of its size, as in `25.0e2`.
bool has_exponent(JsonView value) {
  const std::string text = to_lower(trim(value.string(value.is_number() ? value.json().text() : "")));
  return glob_match("*[0-9.]e*[0-9]", text) && text.find_first_not_of("0123456789.e+-_") == std::string::npos;
}

Match match_glob(Action action, std::string_view name, const std::string& glob,
                 const std::vector<JsonView>& values) {
  if (values.size() == 1 && values[0].is_string() && values[0].view() == glob) return {};
  std::vector<std::string> parts;
  for (const JsonView value : values) add_parts(value, separators_of(name), parts);
  if (action != Action::allow) {
    for (const JsonView value : values) {
      if (value.is_string() || value.is_number()) parts.push_back(value.string(value.json().text()));
    }
    const auto matches = [&](const std::string& part) { return glob_match(to_lower(glob), to_lower(part)); };
    return {std::ranges::any_of(parts, matches) ? Cover::all : Cover::none};
  }
  // A whole number may be written with a fraction or without.
  if (values.size() == 1 && values[0].is_integer() && glob_match(glob, values[0].json().text())) return {};
  const auto matches = [&](const std::string& part) { return allows_text(glob, part); };
  if (std::ranges::none_of(parts, matches)) return {Cover::none};
  const bool whole = std::ranges::all_of(parts, matches) &&
                     std::ranges::none_of(values, &JsonView::is_null) &&
                     (glob == "*" || std::ranges::none_of(parts, climbs_out));
  return {whole ? Cover::all : Cover::some};
}

Match match_bounds(Action action, std::string_view path, const Condition& bounds,
                   const std::vector<JsonView>& values) {
  const auto within = [&](JsonView value) { return value.is_number() && bounds.admits(value.number()); };
  if (action != Action::allow && std::ranges::any_of(values, within)) return {};
  // An amount that is left out may well mean all of it.
  if (values.empty() || !std::ranges::all_of(values, &JsonView::is_number)) {
    const bool absent = std::ranges::all_of(values, &JsonView::is_null);
    return {Cover::unknown, fmt::format("{} is {}", path, absent ? "not given" : "not a number")};
  }
  if (std::ranges::none_of(values, within)) return {Cover::none};
  return {std::ranges::all_of(values, within) ? Cover::all : Cover::some};
}

Match match_argument(const PolicyRule& rule, const std::string& path, const Condition& condition,
                     GatedCall& call) {
  if (auto fault = fault_of(path, condition, call.tool)) {
    if (is_for_other_tools(rule, path, call.tool, call.listed)) return {Cover::none};
    return {Cover::unknown, std::move(*fault)};
  }
  if (call.unchecked) return {Cover::unknown, "the tool's schema could not be applied: " + *call.unchecked};
  const auto steps = split(path, '.');
  std::vector<JsonView> given;
  if (!add_values(call.args(), steps, given))
    return {Cover::unknown, fmt::format("what should hold {} is not an object", path)};
  const ArgumentOutline outline = outline_of(call.tool.schema().source(), path);
  std::vector<JsonView> values;
  for (const JsonView value : given) add_values(value.is_null() ? outline.default_value : value, {}, values);
  if (!condition.glob) return match_bounds(rule.action, path, condition, values);
  if (*condition.glob != "*" && outline.may_be_number && std::ranges::any_of(values, has_exponent))
    return {Cover::unknown, fmt::format("{} has an exponent, which a glob cannot judge", path)};
  return match_glob(rule.action, steps.back(), *condition.glob, values);
}

Match match_rule(const PolicyRule& rule, GatedCall& call) {
  if (!rule.agent.empty() && !glob_match(rule.agent, call.agent) &&
      !glob_match("agt_" + rule.agent, call.agent))
    return {Cover::none};
  if (!names_tool(rule, call.tool.info())) {
    if (rule.action == Action::allow || !is_slip_for(rule, call.tool.info(), call.listed))
      return {Cover::none};
    return {Cover::unknown, fmt::format("there is no tool \"{}\", and it may mean this one", rule.tool)};
  }
  Match least;
  for (const auto& [path, condition] : rule.args) {
    if (least.cover == Cover::none) break;
    if (Match match = match_argument(rule, path, condition, call); match.cover < least.cover)
      least = std::move(match);
  }
  return least;
}

std::optional<Ruling> first_ruling(std::span<const PolicyRule> rules, std::string_view list,
                                   GatedCall& call) {
  const Effect effect = call.tool.info().effect;
  std::optional<Ruling> partly_allowed;
  std::optional<Ruling> undecided;
  for (std::size_t index = 0; index < rules.size(); ++index) {
    const PolicyRule& rule = rules[index];
    const auto [cover, why] = match_rule(rule, call);
    if (cover == Cover::none) continue;
    const std::string name = fmt::format("{}[{}]", list, index + 1);
    Ruling ruling{rule.action,
                  rule.effect.value_or(effect),
                  name,
                  rule.reviewer,
                  rule.reason.empty() ? fmt::format("{} matches {}", name, rule.tool) : rule.reason,
                  rule.expires ? parse_duration(*rule.expires) : std::nullopt};
    if (cover == Cover::some) {
      if (!partly_allowed) {
        partly_allowed = {Action::hold,  effect, name, rule.reviewer, name + " allows only part of this call",
                          ruling.expires};
      }
      continue;
    }
    if (cover == Cover::all && (!undecided || rule.action == Action::deny)) return ruling;
    if (!undecided) {
      undecided = {
          Action::hold,  effect, name, rule.reviewer, fmt::format("{} cannot be evaluated: {}", name, why),
          ruling.expires};
    }
    // The call goes to the first reviewer whom a rule that may apply has named.
    if (undecided->reviewer == kOwner && rule.action == Action::hold) undecided->reviewer = rule.reviewer;
    undecided->effect = std::max(undecided->effect, ruling.effect);
    if (cover == Cover::all) break;
  }
  return undecided ? undecided : partly_allowed;
}

}  // namespace

Ruling judge(const GateRules& rules, const Tool& tool, const Json& args) {
  const std::optional<std::string> unchecked = tool.vet(args);
  const ToolList none;
  GatedCall call{tool, args, unchecked, rules.listed == nullptr ? none : *rules.listed, rules.root_agent_id};
  Ruling ruling{.effect = tool.info().effect, .rule = "default"};
  if (auto configured = first_ruling(rules.configured, "policy", call)) {
    ruling = std::move(*configured);
  } else if (ruling.effect == Effect::external) {
    ruling.action = Action::hold;
    ruling.reason = "the action cannot be undone";
  }
  if (auto own = first_ruling(rules.agents_own, "agent.policy", call)) {
    const Effect effect = std::max(own->effect, ruling.effect);
    if (own->action > ruling.action) {
      ruling = std::move(*own);
      ruling.effect = effect;
    }
  }
  ruling.unchecked = unchecked;
  return ruling;
}

}  // namespace helix::actors
