#pragma once

#include "cli/parser.hpp"

namespace helix::cli {

/// What the shells' scripts put in place of a command, before the words typed so far.
inline constexpr std::string_view kCompleteWord = "__complete";

/// The ways to finish the last word, a line each, with a tab before the description. The line `:files` or
/// `:folders` leaves it to the shell. Ids come from a server only if one is running.
std::string complete(const Commands& commands, Words words);

Subcommand completion_command();

}  // namespace helix::cli
