#pragma once

#include "actors/run/run_core.hpp"

namespace helix::actors {

inline constexpr std::size_t kMaxArtifactBytes = 128 << 20;

/// Stores bytes as an artifact of the run, with the run's subjects, and announces it on the run's stream.
Artifact save_artifact(RunCore& run, Tree& tree, std::string name, std::string mime_type,
                       std::string_view bytes, Json metadata = Json::empty_object());

}  // namespace helix::actors
