#pragma once

#include "workspace/validation/reference.hpp"

namespace helix::workspace::validation {

/// Applies the verdict rules to one candidate.
Validation judge(const Project& project, const Reference& base, const Targets& targets,
                 const std::string& candidate, const std::stop_token& stop);

}  // namespace helix::workspace::validation
