#pragma once

#include "workspace/validation/evidence.hpp"

namespace helix::workspace::validation {

/// The verdict rules. It is pure. More evidence never undoes a refusal, so gathering can stop at the first.
Validation decide(const Evidence& evidence);

}  // namespace helix::workspace::validation
