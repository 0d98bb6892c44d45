#pragma once

/// How commands tell of a run.

#include "cli/client.hpp"
#include "protocol/run.hpp"

namespace helix::cli {

std::string state_of(const Run& run);

/// How a run ended, in its own words if it has any.
std::string ending_of(const Run& run);

/// Shows a run that the command has just started until it ends, or with `--detach` prints its id. Returns
/// the exit code.
int show_new_run(const Invocation& invocation, Client& client, const JsonDoc& created);

}  // namespace helix::cli
