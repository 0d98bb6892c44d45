#pragma once

#include "cli/command.hpp"

namespace helix::cli {

Command init_command();
Command doctor_command();
Command gc_command();

}  // namespace helix::cli
