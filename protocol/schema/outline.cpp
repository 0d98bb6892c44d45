#include "protocol/schema/outline.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <charconv>
#include <set>

#include "protocol/base/text.hpp"

namespace helix {
namespace {

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view digits = text.substr(at + 1, 2);
    unsigned char byte = 0;
    const bool escaped = text[at] == '%' && digits.size() == 2 &&
                         std::from_chars(digits.begin(), digits.end(), byte, 16).ptr == digits.end();
    decoded += escaped ? static_cast<char>(byte) : text[at];
    if (escaped) at += 2;
  }
  return decoded;
}

/// The schemas that may describe one value, or the items of one list.
struct Alternatives {
  std::vector<JsonView> schemas;
  bool is_whole = true;  ///< false if a reference leads out of sight

  Alternatives(JsonView root, std::vector<JsonView> first) : schemas(std::move(first)) {
    std::set<std::string_view> followed;
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile
    for (std::size_t at = 0; at < schemas.size(); ++at) {
      const JsonView schema = schemas[at];
      if (const JsonView reference = schema["$ref"];
          reference.is_string() && followed.insert(reference.view()).second) {
        const JsonView target = resolve_reference(root, reference.view());
        is_whole = is_whole && target.exists();
        add(target);
      }
      for (const char* keyword : {"allOf", "anyOf", "oneOf", "prefixItems", "items"}) {
        for (const JsonView branch : schema[keyword].items()) add(branch);
      }
      for (const char* keyword : {"then", "else", "items"}) add(schema[keyword]);
    }
  }

  void add(JsonView schema) {
    constexpr std::size_t kMaxAlternatives = 10'000;
    is_whole = is_whole && schemas.size() < kMaxAlternatives;
    if (schema.is_object() && schemas.size() < kMaxAlternatives) schemas.push_back(schema);
  }

  /// Whether the value could be of one of these types.
  bool may_be(std::initializer_list<std::string_view> wanted) const {
    bool is_typed = false;
    for (const JsonView schema : schemas) {
      for (const JsonView type :
           schema["type"].is_string() ? std::vector{schema["type"]} : schema["type"].items()) {
        if (std::ranges::find(wanted, type.view()) != wanted.end()) return true;
        is_typed = is_typed || type.view() != "array";
      }
    }
    return !is_typed || !is_whole;
  }
};

}  // namespace

JsonView resolve_reference(JsonView root, std::string_view reference) {
  const std::size_t hash = std::min(reference.find('#'), reference.size());
  if (hash > 0 && reference.substr(0, hash) != root["$id"].view()) return {};
  const std::string pointer = percent_decoded(reference.substr(std::min(hash + 1, reference.size())));
  if (pointer.empty()) return root;
  if (!pointer.starts_with('/')) {
    for (const auto& [name, schema] : root["$defs"].members()) {
      if (schema["$anchor"].view() == pointer) return schema;
    }
    return {};
  }
  JsonView place = root;
  for (const std::string_view step : split(std::string_view(pointer).substr(1), '/')) {
    const std::string name =
        boost::replace_all_copy(boost::replace_all_copy(std::string(step), "~1", "/"), "~0", "~");
    std::size_t index = 0;
    const bool is_index = std::from_chars(step.begin(), step.end(), index).ec == std::errc{};
    place = place.is_array() && is_index ? place[index] : place[name];
  }
  return place;
}

ArgumentOutline outline_of(JsonView schema, std::string_view path) {
  Alternatives here(schema, {schema});
  for (const std::string_view name : split(path, '.')) {
    std::vector<JsonView> named;
    bool lists_members = false;
    for (const JsonView each : here.schemas) {
      if (each["properties"][name].exists()) named.push_back(each["properties"][name]);
      const bool is_map = each["properties"].members().empty() &&
                          (each["additionalProperties"].is_object() ||
                           each["additionalProperties"].boolean() || each["patternProperties"].is_object());
      lists_members = lists_members || (each["properties"].is_object() && !is_map);
    }
    if (named.empty()) {
      ArgumentOutline outline{.exists = !lists_members && here.may_be({"object"})};
      for (const JsonView each : here.schemas) {
        for (const auto& member : each["properties"].members()) outline.neighbours.emplace_back(member.first);
      }
      return outline;
    }
    here = Alternatives(schema, std::move(named));
  }
  return {.is_listed = true,
          .may_be_number = here.may_be({"number", "integer"}),
          .default_value = here.schemas.front()["default"]};
}

}  // namespace helix
