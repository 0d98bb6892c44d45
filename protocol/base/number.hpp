#pragma once

#include <charconv>
#include <concepts>

#include "protocol/base/error.hpp"
#include "protocol/base/text.hpp"

namespace helix {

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
