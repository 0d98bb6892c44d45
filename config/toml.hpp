#pragma once

/// Reads TOML into any record. Every error names the file and the line.

#include "protocol/base/fields.hpp"

namespace helix::config {

/// A TOML value, and where it was written.
struct TomlNode {
  enum class Kind { scalar, table, array };

  Kind kind = Kind::scalar;
  std::string key;
  std::string place;               ///< `file:line`
  Json json;                       ///< the whole value
  std::vector<TomlNode> children;  ///< in the order written

  const TomlNode* child(std::string_view name) const;
  [[noreturn]] void refuse(std::string_view complaint) const;
  /// Refuses a child that is not in `known`, and suggests the nearest that is.
  void require_known(const std::vector<std::string_view>& known) const;

  /// Runs `work`, and puts this node's place before any error that it throws.
  void locate(auto&& work) const {
    if (const auto outcome = try_result(work); !outcome.ok()) refuse(outcome.error().what());
  }
};

TomlNode parse_toml_tree(std::string_view text, std::string_view file_name);

template <class T>
void read_toml(const TomlNode& node, T& value) {
  if constexpr (Optional<T>) {
    read_toml(node, value.emplace());
  } else if constexpr (List<T>) {
    if (node.kind != TomlNode::Kind::array) {
      node.refuse(Record<typename T::value_type> ? fmt::format("write each {0} table as [[{0}]]", node.key)
                                                 : node.key + " must be an array, such as [\"a\", \"b\"]");
    }
    value.clear();
    for (const TomlNode& item : node.children) read_toml(item, value.emplace_back());
  } else if constexpr (Map<T> || Record<T>) {
    if (node.kind != TomlNode::Kind::table) node.refuse(node.key + " must be a table");
    if constexpr (Map<T>) {
      for (const TomlNode& item : node.children) read_toml(item, value[item.key]);
    } else {
      std::vector<std::string_view> known;
      value.fields([&](std::string_view name, auto&, FieldFlags = 0) { known.push_back(name); });
      node.require_known(known);
      value.fields([&](std::string_view name, auto& field, FieldFlags flags = 0) {
        if (const TomlNode* given = node.child(name)) return read_toml(*given, field);
        if (flags & kRequired) node.refuse(fmt::format("{} needs the key \"{}\"", node.key, name));
      });
      if constexpr (requires { value.validate(); }) node.locate([&] { value.validate(); });
    }
  } else {
    node.locate([&] { value = from_json<T>(node.json, node.key); });
  }
}

/// Throws `invalid_params` for bad syntax, a wrong type or an unknown key.
template <class T>
T parse_toml(std::string_view text, std::string_view file_name) {
  T value{};
  read_toml(parse_toml_tree(text, file_name), value);
  return value;
}

}  // namespace helix::config
