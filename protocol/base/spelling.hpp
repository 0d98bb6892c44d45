#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace helix {

/// The known word that is fewest slips of the finger from `typed`, in any case. `known` must not be empty.
std::string_view nearest(std::string_view typed, const std::vector<std::string_view>& known);

/// The known word that `typed` begins, or else the nearest if it is near enough to have been meant.
std::optional<std::string_view> probably_meant(std::string_view typed,
                                               const std::vector<std::string_view>& known);

}  // namespace helix
