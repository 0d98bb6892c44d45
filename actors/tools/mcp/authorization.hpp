#pragma once

/// Calls that Civic has suspended until a person authorizes them.

#include "actors/services.hpp"
#include "clients/mcp/civic.hpp"
#include "protocol/hold.hpp"

namespace helix::actors {

/// A suspended call's `resume`.
struct Authorization {
  clients::CivicChallenge challenge;
  std::string arguments_digest;

  void fields(auto&& f) {
    f("civic_challenge", challenge);
    f("arguments_digest", arguments_digest);
  }
  /// Absent if the call was not suspended by Civic.
  static std::optional<Authorization> of(const Json& resume);
};

/// If the hold waits for an authorization that can be polled, polls for as long as the hold is pending, and
/// decides it as the person did in their browser.
void await_authorization(Services& services, const Hold& hold);

}  // namespace helix::actors
