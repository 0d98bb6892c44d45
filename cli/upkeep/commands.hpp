#pragma once

#include "cli/command.hpp"

namespace helix::cli {

Subcommand init_command();
Subcommand doctor_command();
Subcommand gc_command();

}  // namespace helix::cli
