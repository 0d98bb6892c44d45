#pragma once

/// Tells what a provider's complaint means, and whether and when to try again.

#include "clients/http/http.hpp"
#include "clients/models/model.hpp"

namespace helix::clients {

/// For a call that did not end in a successful answer.
ModelFailure failure_of(const HttpResponse& response, Time time);

/// For an error object inside a successful answer.
ModelFailure failure_of(JsonView error);

}  // namespace helix::clients
