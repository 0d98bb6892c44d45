#pragma once

/// Small helpers for names, paths and lines. Paths are relative, with `/`; the empty one is the top.

#include <initializer_list>

#include "protocol/base/text.hpp"

namespace helix::workspace::validation {

using Words = std::initializer_list<std::string_view>;

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}
bool contains_any(std::string_view text, Words parts);
bool starts_with_any(std::string_view text, Words starts);
bool is_any(std::string_view text, Words choices);
bool matches_any(std::string_view text, Words patterns);

/// What precedes the first `mark`, or all of `text`.
std::string_view before(std::string_view text, std::string_view mark);
/// What follows the first `mark`, or nothing.
std::string_view after(std::string_view text, std::string_view mark);
std::string replace_all(std::string text, std::string_view from, std::string_view to);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

bool is_word_character(char c);
/// The last run of letters, digits and underscores.
std::string_view last_word(std::string_view text);
/// A pattern that matches just this text, in the regular expressions of Go, CMake and JavaScript.
std::string escape_regex(std::string_view text);
/// Text without its numbers and addresses, which differ from one run or edit to the next.
std::string without_numbers(std::string_view text);

std::string_view file_name(std::string_view path);
std::string folder_of(std::string_view path);
/// `path` as seen from `folder`, with `.` and `..` resolved.
std::string path_in(std::string_view folder, std::string_view path);
/// What is left of `path` below `folder`; empty if it lies elsewhere.
std::string_view below(std::string_view folder, std::string_view path);

}  // namespace helix::workspace::validation
