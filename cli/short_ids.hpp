#pragma once

#include "cli/command.hpp"

namespace helix::cli {

/// Has the server complete each part of an id that was given for a RUN, HOLD or ARTIFACT, so that commands
/// see only whole ids. Throws if a part fits none, or several, which it first lists on stderr.
void expand_short_ids(const Subcommand& command, Invocation& invocation);

/// An id as a listing on stdout shows it: on a terminal its end, which every command accepts, and else whole.
std::string listed_id(const std::string& id);

}  // namespace helix::cli
