#pragma once

/// Edits of an agent's mutable prompt, with their history and approval.

#include "actors/run/run_core.hpp"

namespace helix::actors {

/// The agent's own edit: applied, queued or refused (`constitution_policy_violation`), as its policy says.
Json modify_own_prompt(RunCore& run, Tree& tree, const std::string& content, const std::string& reason);

/// Decides a queued edit, in a turn of the run that asked for it.
Json decide_prompt_change(RunCore& run, Tree& tree, const DecidePromptChange& decision);

}  // namespace helix::actors
