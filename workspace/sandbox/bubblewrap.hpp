#pragma once

#include <thread>

#include "workspace/sandbox/view.hpp"

namespace helix::workspace {

class Guard;

/// Can bubblewrap make copy-on-write mounts whose writes go to the data folder? It needs version 0.11.
bool has_overlays(const fs::path& data_dir);

/// Runs a program with `view`'s mounts and network, under `guard` unless that is null. No process of the
/// sandbox is alive on return.
ProcessResult run_confined(const View& view, const Program& program, const ProcessLimits& limits,
                           Guard* guard, const std::stop_token& stop);

/// Listens on a service's port inside the network namespace of the process `pid`, and carries each
/// connection to the service, on threads of its own, until the result is destroyed.
std::jthread relay_service(pid_t pid, const Service& service);

}  // namespace helix::workspace
