#pragma once

/// What Civic adds to MCP: a call may be suspended until a person has authorized it in a browser.

#include "clients/http/loop.hpp"
#include "clients/mcp/tools.hpp"
#include "protocol/base/fields.hpp"

namespace helix::clients {

/// Civic's tool that carries on a suspended call. Only Helix calls it: it would let a model round the gate.
inline constexpr std::string_view kContinueJob = "continue_job";

/// Declared to get challenges in their structured form.
Json civic_capabilities();

struct CivicChallenge {
  std::string link;      ///< for the person; in the structured form, polling gives it
  std::string job_id;    ///< empty in the plain form, where the call is simply made again
  std::string poll_url;  ///< empty in the plain form

  HELIX_FIELDS(link, job_id, poll_url)
};

/// Absent for an ordinary result. `civic_url` is the gateway's: a challenge whose links lead away from
/// Civic is taken for text that some tool fetched, and never gets the token.
std::optional<CivicChallenge> civic_challenge(JsonView result, const std::string& civic_url);

struct CivicPoll {
  enum class State { waiting, approved, failed };
  State state = State::waiting;  ///< also when Civic cannot be reached
  std::string link;
};

/// Asks once. `gateway` gives the token.
Cancel poll_civic(HttpLoop& loop, const HttpRequest& gateway, const CivicChallenge& challenge,
                  std::function<void(CivicPoll)> done);

}  // namespace helix::clients
