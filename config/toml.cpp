#include "config/toml.hpp"

#include <toml++/toml.h>

#include <algorithm>
#include <numeric>
#include <sstream>

#include "protocol/base/text.hpp"

namespace helix::config {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      diagonal =
          std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (c == b[j - 1] ? 0 : 1)}));
    }
  }
  return row.back();
}

Json scalar_json(const toml::node& node) {
  if (const auto* text = node.as_string()) return to_json(text->get());
  if (const auto* whole = node.as_integer()) return to_json(whole->get());
  if (const auto* real = node.as_floating_point()) return to_json(real->get());
  if (const auto* truth = node.as_boolean()) return to_json(truth->get());
  std::ostringstream date;
  node.visit([&](const auto& value) { date << value; });
  return to_json(date.str());
}

TomlNode convert(const toml::node& node, std::string_view key, std::string_view file_name) {
  TomlNode out{.key = std::string(key), .place = fmt::format("{}:{}", file_name, node.source().begin.line)};
  JsonWriter json;
  if (const auto* table = node.as_table()) {
    out.kind = TomlNode::Kind::table;
    std::vector<std::pair<std::string_view, const toml::node*>> entries;
    for (const auto& [name, value] : *table) entries.emplace_back(name.str(), &value);
    std::ranges::stable_sort(entries, {},
                             [](const auto& entry) { return entry.second->source().begin.line; });
    json.begin_object();
    for (const auto& [name, value] : entries) {
      write_members(json, name, out.children.emplace_back(convert(*value, name, file_name)).json);
    }
    json.end_object();
  } else if (const auto* array = node.as_array()) {
    out.kind = TomlNode::Kind::array;
    json.begin_array();
    for (const toml::node& item : *array)
      write_json(json, out.children.emplace_back(convert(item, key, file_name)).json);
    json.end_array();
  } else {
    write_json(json, scalar_json(node));
  }
  out.json = json.take();
  return out;
}

}  // namespace

const TomlNode* TomlNode::child(std::string_view name) const {
  const auto found = std::ranges::find(children, name, &TomlNode::key);
  return found == children.end() ? nullptr : &*found;
}

void TomlNode::refuse(std::string_view complaint) const {
  fail(Code::invalid_params, "{}: {}", place, complaint);
}

void TomlNode::require_known(const std::vector<std::string_view>& known) const {
  for (const TomlNode& given : children) {
    if (std::ranges::find(known, given.key) != known.end()) continue;
    const std::string shown = one_line(given.key, 80);
    const auto nearest =
        std::ranges::min(known, {}, [&](auto name) { return edit_distance(to_lower(shown), name); });
    given.refuse(fmt::format(R"(unknown key "{}"; the nearest known key is "{}")", shown, nearest));
  }
}

TomlNode parse_toml_tree(std::string_view text, std::string_view file_name) {
  try {
    return convert(toml::parse(text), "the file", file_name);
  } catch (const toml::parse_error& error) {
    fail(Code::invalid_params, "{}:{}: {}", file_name, error.source().begin.line,
         one_line(error.description()));
  }
}

}  // namespace helix::config
