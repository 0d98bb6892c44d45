#pragma once

/// Every node of a cluster takes calls and streams, and hands them to the leader.

#include "protocol/messages/backend.hpp"
#include "protocol/messages/mesh.hpp"
#include "protocol/server/listener.hpp"

namespace helix::server {

struct Forwarding {
  Backend& backend;
  Mesh& mesh;
  std::string name;  ///< this node's
  std::function<std::optional<std::string>()> leader;
  std::function<bool()> is_stopping;  ///< a call that waits for a leader is then answered at once
  Listener::Handler router;
  std::string own_token;  ///< the one in this node's data folder. An executor's counts nowhere else
};

/// The handler for this node's own port.
Listener::Handler make_front(Forwarding forwarding);

/// Serves on `thread` what other nodes forward. Call it before the mesh opens.
void serve_forwarded(Forwarding forwarding, std::shared_ptr<ServerThread> thread);

}  // namespace helix::server
