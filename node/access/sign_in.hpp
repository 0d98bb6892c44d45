#pragma once

/// Signing the owner in to the console without showing a browser the owner's key. A link holds a code that is
/// signed with that key, so making one needs no server. The leader takes each code once, and gives a token.

#include <string>

#include "protocol/base/time.hpp"

namespace helix::node {

inline constexpr std::chrono::minutes kSignInLinkLife{10};
inline constexpr std::chrono::days kSignInLife{7};

std::string make_sign_in_code(std::string_view owner_token, Time now);

}  // namespace helix::node
