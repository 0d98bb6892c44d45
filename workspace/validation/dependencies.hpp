#pragma once

/// Go, Cargo, Maven and Gradle look up their dependencies as they build, so only Python's, npm's and
/// Composer's can be out of date when the tests run.

#include "workspace/validation/review.hpp"

namespace helix::workspace::validation {

/// For a manifest or lock file, the line of the first dependency that changes: from 1, or 0 if it has gone.
std::optional<std::size_t> changed_dependency(const std::string& path, std::string_view before,
                                              std::string_view after);

/// If the change has new dependencies, installs them for `site` to run its code with. Where that is not
/// granted, or fails, `found` gets a doubt for each manifest.
void install_dependencies(Site& site, const Review& review, Evidence& found, const std::stop_token& stop);

}  // namespace helix::workspace::validation
