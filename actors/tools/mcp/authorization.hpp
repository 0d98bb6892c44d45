#pragma once

/// Calls that Civic has suspended until a person authorizes them.

#include "clients/mcp/civic.hpp"

namespace helix::actors {

/// A suspended call's `resume`.
struct Authorization {
  clients::CivicChallenge challenge;
  std::string arguments_digest;

  HELIX_FIELDS(RENAMED("civic_challenge", challenge), arguments_digest)
  /// Absent if the call was not suspended by Civic.
  static std::optional<Authorization> of(const Json& resume) {
    const JsonDoc given(resume);
    return given["civic_challenge"].exists() ? std::optional(from_json<Authorization>(given)) : std::nullopt;
  }
};

}  // namespace helix::actors
