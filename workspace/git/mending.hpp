#pragma once

#include "workspace/git/mirror.hpp"

namespace helix::workspace {

enum class InspectionDepth {
  quick,     ///< reads what has changed since the last one, and the two ends of each pack
  thorough,  ///< reads every byte
};

/// Takes out of a mirror whatever a power cut or a bad disk has damaged, and keeps every object that is still
/// whole. What is lost is then simply absent, so that a checkout or another node can supply it again. False
/// if nothing was damaged. The caller must not hold `Mirror::writing`.
bool mend(const Mirror& mirror, InspectionDepth inspection);

}  // namespace helix::workspace
