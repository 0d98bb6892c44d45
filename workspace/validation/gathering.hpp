#pragma once

#include "workspace/validation/evidence.hpp"
#include "workspace/validation/reference.hpp"

namespace helix::workspace::validation {

/// Reads and runs what it takes to judge one candidate, and stops early once `decide` would refuse it.
Evidence gather_evidence(const Project& project, const Reference& base, const Targets& targets,
                         const std::string& candidate, const Inquiry& inquiry, const std::stop_token& stop);

}  // namespace helix::workspace::validation
