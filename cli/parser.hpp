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

/// The commands by section. With a `group`, such as `keys`, only its own.
Styled overview(const Commands& commands, std::string_view group = {});

/// Such as `helix say RUN TEXT [OPTIONS]`.
std::string usage_of(const Subcommand& command);

Styled help_of(const Subcommand& command);

/// What the shells' scripts put in place of a command, before the words typed so far.
inline constexpr std::string_view kCompleteWord = "__complete";

/// The ways to finish the last word, a line each, with a tab before the description. The line `:files` or
/// `:folders` leaves it to the shell. Ids come from a server only if one is running.
std::string complete(const Commands& commands, Words words);

Subcommand completion_command();

}  // namespace helix::cli
