#pragma once

#include <span>

#include "cli/command.hpp"

namespace helix::cli {

using Words = std::span<const std::string>;

/// The command whose name the words begin with, which it takes off them; null if there is none.
const Subcommand* take_command(const Commands& commands, Words& words);

/// True for the first word of commands that have two, such as `keys`.
bool is_group(const Commands& commands, std::string_view word);

/// Says what is wrong with words that begin with no command, and what was probably meant.
[[noreturn]] void refuse_command(const Commands& commands, Words words);

/// The command's own parameters, then the common ones.
std::vector<Parameter> parameters_of(const Subcommand& command);

/// Reads the words after the command's name; none if they ask for its help. Throws `invalid_params`.
std::optional<Invocation> parse_arguments(const Subcommand& command, Words words);

}  // namespace helix::cli
