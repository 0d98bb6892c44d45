#pragma once

#include "actors/tools/toolbox.hpp"

namespace helix::actors {

/// Adds every tool that ships with the runtime.
void add_built_in_tools(Toolbox& toolbox);

/// Throws `invalid_params` for a rule that misspells a built-in tool or one of its arguments. It would never
/// match, and so let through what it was written to stop.
void check_spelling(const PolicyRule& rule);

}  // namespace helix::actors
