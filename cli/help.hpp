#pragma once

#include "cli/command.hpp"

namespace helix::cli {

/// The commands by section. With a `group`, such as `keys`, only its own.
Styled overview(const Commands& commands, std::string_view group = {});

/// Such as `helix say RUN TEXT [OPTIONS]`.
std::string usage_of(const Subcommand& command);

Styled help_of(const Subcommand& command);

}  // namespace helix::cli
