#pragma once

#include <charconv>
#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/base/error.hpp"

namespace helix {

/// The bytes as UTF-8, with U+FFFD for whatever is not.
std::string valid_utf8(std::string_view bytes);

/// At most the first `max_bytes`, cut between characters, with "..." added if anything was left out.
std::string clip(std::string_view text, std::size_t max_bytes);

/// The start and end of a long text, about `max_bytes` in all, with a note of how much lies between.
std::string clip_middle(std::string_view text, std::size_t max_bytes);

/// Text that a terminal shows rather than obeys: control characters other than newline and tab, and
/// characters that reorder text, are replaced.
std::string printable(std::string_view text);

/// `printable` text on one line, clipped to `max_bytes`.
std::string one_line(std::string_view text, std::size_t max_bytes = 200);

std::string_view trim(std::string_view text);
/// The text after its byte order mark, if it has one.
std::string_view without_bom(std::string_view text);
std::string to_lower(std::string_view ascii);

/// The pieces between separators, empty ones included. They point into `text`.
std::vector<std::string_view> split(std::string_view text, char separator);

/// Shell-style matching, in which `*` also matches `/` and `.`.
bool glob_match(std::string_view pattern, std::string_view text);
inline bool is_glob(std::string_view text) { return text.find_first_of("*?[") != std::string_view::npos; }

/// The known word that is fewest slips of the finger from `typed`, in any case. `known` must not be empty.
std::string_view nearest(std::string_view typed, const std::vector<std::string_view>& known);

/// The known word that `typed` begins, or else the nearest if it is near enough to have been meant.
std::optional<std::string_view> probably_meant(std::string_view typed,
                                               const std::vector<std::string_view>& known);

/// The number that a stored text spells in decimal. Throws an `Error` that names `what` if it spells none
/// that fits `T`, where `std::stoi` would throw what is taken for a bug.
template <std::integral T = std::int64_t>
T whole_number(std::string_view text, std::string_view what) {
  T number = 0;
  if (const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
      error != std::errc{} || end != text.end())
    fail(ErrorKind::internal, "{} is \"{}\", which is not a whole number", what, one_line(text, 80));
  return number;
}

}  // namespace helix
