#include "protocol/base/text.hpp"

#include <fmt/format.h>
#include <fnmatch.h>
#include <utf8cpp/utf8.h>

#include <algorithm>
#include <iterator>

namespace helix {
namespace {

/// The start of the character that holds byte `at`.
std::size_t character_start(std::string_view text, std::size_t at) {
  for (int steps = 0; steps < 3 && at > 0 && at < text.size() && (text[at] & 0xC0) == 0x80; ++steps) --at;
  return at;
}

bool commands_terminal(char32_t c) {
  if (c == '\n' || c == '\t') return false;
  return c < 0x20 || (c >= 0x7F && c <= 0x9F) || (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

}  // namespace

std::string valid_utf8(std::string_view bytes) {
  // The library throws on a sequence cut short by the end of its input, so the input ends in a space.
  std::string text = std::string(bytes) + ' ';
  if (!utf8::is_valid(text)) text = utf8::replace_invalid(text);
  text.pop_back();
  return text;
}

std::string clip(std::string_view text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return std::string(text);
  return std::string(text.substr(0, character_start(text, max_bytes))) + "...";
}

std::string clip_middle(std::string_view text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return std::string(text);
  const std::size_t head = character_start(text, max_bytes / 2);
  const std::size_t tail = character_start(text, text.size() - max_bytes / 2);
  return fmt::format("{}\n[... {} bytes left out ...]\n{}", text.substr(0, head), tail - head,
                     text.substr(tail));
}

std::string printable(std::string_view text) {
  std::u32string characters = utf8::utf8to32(valid_utf8(text));
  std::erase(characters, U'\r');
  std::ranges::replace_if(characters, commands_terminal, U'\uFFFD');
  return utf8::utf32to8(characters);
}

std::string one_line(std::string_view text, std::size_t max_bytes) {
  std::string line = printable(clip(trim(text), max_bytes));
  std::ranges::replace_if(
      line, [](char c) { return c == '\n' || c == '\t'; }, ' ');
  return line;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n\f\v";
  const auto first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string_view without_bom(std::string_view text) {
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

std::string to_lower(std::string_view ascii) {
  std::string lower(ascii);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

bool glob_match(std::string_view pattern, std::string_view text) {
  // fnmatch would stop at a NUL, and judge only the text before it.
  std::string whole(text);
  std::ranges::replace(whole, '\0', '\1');
  return fnmatch(std::string(pattern).c_str(), whole.c_str(), 0) == 0;
}

}  // namespace helix
