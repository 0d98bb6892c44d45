#pragma once

#include "node/api/methods.hpp"

namespace helix::actors {

/// Calls a method's handler. This is the one place where, for every method:
/// - a parameter that the method would drop is refused;
/// - credentials are masked in the parameters, before anything can store them, and in the answer;
/// - a record that a write answers with is cut to its id and state, unless the caller may read it.
void handle_screened(const MethodRow& method, const Call& call);

}  // namespace helix::actors
