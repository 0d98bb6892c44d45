#include "protocol/base/fields.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace helix {

std::string FieldPath::text() const {
  std::string path = parent != nullptr ? parent->text() : "";
  if (!path.empty() && name != "[]") path += '.';
  return path.append(name);
}

void FieldPath::refuse(std::string_view complaint) const {
  const std::string path = text();
  fail(ErrorKind::invalid_params, "{} {}", path.empty() ? "the value" : path, complaint);
}

std::size_t FieldPath::choose(std::string_view given, std::span<const std::string_view> choices) const {
  const auto found = std::ranges::find(choices, given);
  if (found == choices.end()) refuse(fmt::format("must be one of: {}", fmt::join(choices, ", ")));
  return static_cast<std::size_t>(found - choices.begin());
}

}  // namespace helix
