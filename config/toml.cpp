#include "config/toml.hpp"

#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "protocol/base/text.hpp"

namespace helix::config {
namespace {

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

/// The parser names a character that it did not expect, which says little if it came from pasting or saving.
std::string_view advice_on(std::string_view text, std::size_t line_number) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kAdvice{
      {{"\xFF\xFE", "; save the file as UTF-8"},
       {"\r", "; save the file with LF or CRLF line ends"},
       {"```", "; remove the Markdown fence"},
       {"\u00A0", "; type an ordinary space in place of the no-break space"},
       {"\u201C", "; type straight quotes in place of the curly ones"},
       {"\\", "; text with backslashes goes in 'single quotes'"}}};
  const auto lines = split(text, '\n');
  const std::string_view line = trim(lines[std::clamp<std::size_t>(line_number, 1, lines.size()) - 1]);
  const auto* found = std::ranges::find_if(
      kAdvice, [&](const auto& each) { return line.find(each.first) != std::string_view::npos; });
  return found == kAdvice.end() ? "" : found->second;
}

}  // namespace

const TomlNode* TomlNode::child(std::string_view name) const {
  const auto found = std::ranges::find(children, name, &TomlNode::key);
  return found == children.end() ? nullptr : &*found;
}

void TomlNode::refuse(std::string_view complaint) const {
  fail(ErrorKind::invalid_params, "{}: {}", place, complaint);
}

void TomlNode::require_known(const std::vector<std::string_view>& known) const {
  for (const TomlNode& given : children) {
    if (std::ranges::find(known, given.key) != known.end()) continue;
    const std::string shown = one_line(given.key, 80);
    given.refuse(
        fmt::format(R"(unknown key "{}"; the nearest known key is "{}")", shown, nearest(shown, known)));
  }
}

TomlNode parse_toml_tree(std::string_view text, std::string_view file_name) {
  try {
    return convert(toml::parse(text), "the file", file_name);
  } catch (const toml::parse_error& error) {
    fail(ErrorKind::invalid_params, "{}:{}: {}{}", file_name, error.source().begin.line,
         one_line(error.description()), advice_on(text, error.source().begin.line));
  }
}

}  // namespace helix::config
