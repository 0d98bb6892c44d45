#include "workspace/validation/strings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

namespace helix::workspace::validation {

bool contains_any(std::string_view text, Words parts) {
  return std::ranges::any_of(parts, [&](auto part) { return contains(text, part); });
}

bool starts_with_any(std::string_view text, Words starts) {
  return std::ranges::any_of(starts, [&](auto start) { return text.starts_with(start); });
}

bool is_any(std::string_view text, Words choices) { return std::ranges::count(choices, text) > 0; }

bool matches_any(std::string_view text, Words patterns) {
  return std::ranges::any_of(patterns, [&](auto pattern) { return glob_match(pattern, text); });
}

std::string_view before(std::string_view text, std::string_view mark) {
  return text.substr(0, text.find(mark));
}

std::string_view after(std::string_view text, std::string_view mark) {
  const auto at = text.find(mark);
  return at == std::string_view::npos ? "" : text.substr(at + mark.size());
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts, separator));
}

bool is_word_character(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) || c == '_' || byte >= 0x80;
}

std::string_view last_word(std::string_view text) {
  while (!text.empty() && !is_word_character(text.back())) text.remove_suffix(1);
  std::size_t start = text.size();
  while (start > 0 && is_word_character(text[start - 1])) --start;
  return text.substr(start);
}

std::string escape_regex(std::string_view text) {
  std::string pattern;
  for (const char c : text) {
    if (contains(R"(\.+*?()|[]{}^$)", {&c, 1})) pattern += '\\';
    pattern += c;
  }
  return pattern;
}

std::string without_numbers(std::string_view text) {
  std::string rest;
  bool in_number = false;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    in_number = std::isdigit(byte) || (in_number && (std::isxdigit(byte) || c == 'x'));
    if (!in_number) rest += c;
  }
  return rest;
}

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string folder_of(std::string_view path) {
  const auto slash = path.rfind('/');
  return std::string(slash == std::string_view::npos ? "" : path.substr(0, slash));
}

std::string path_in(std::string_view folder, std::string_view path) {
  std::string joined = (std::filesystem::path(folder) / path).lexically_normal();
  if (joined.ends_with('/')) joined.pop_back();
  return joined == "." ? "" : joined;
}

std::string_view below(std::string_view folder, std::string_view path) {
  if (folder.empty()) return path;
  const bool inside = path.size() > folder.size() && path.starts_with(folder) && path[folder.size()] == '/';
  return inside ? path.substr(folder.size() + 1) : "";
}

}  // namespace helix::workspace::validation
