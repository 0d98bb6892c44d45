#pragma once

#include "workspace/validation/site.hpp"

namespace helix::workspace::validation {

/// Throws `invalid_params` if settings contradict themselves or name what does not exist.
void check_settings(const RepoSettings& settings);

/// The suites of the settings, else those that the tree's files suggest, with `command` and `runner`
/// filled in. Throws `invalid_params` for a configured suite with no folder or no command to be found.
std::vector<Suite> find_suites(Site& site, const CommitTree& tree);

}  // namespace helix::workspace::validation
