#pragma once

#include "workspace/sandbox/view.hpp"

namespace helix::workspace {

class Guard;

/// Can bubblewrap make copy-on-write mounts whose writes go to the data folder? It needs version 0.11.
bool has_overlays(const fs::path& data_dir);

/// Runs a program with `view`'s mounts and network, under `guard` unless that is null. No process of the
/// sandbox is alive on return.
ProcessResult run_confined(const View& view, const Program& program, const ProcessLimits& limits,
                           Guard* guard, const std::stop_token& stop);

}  // namespace helix::workspace
