#pragma once

#include <thread>

#include "workspace/sandbox/view.hpp"

namespace helix::workspace {

/// Listens on a service's port inside the network namespace of the process `pid`, and carries each
/// connection to the service, on threads of its own, until the result is destroyed.
std::jthread relay_service(pid_t pid, const Service& service);

}  // namespace helix::workspace
