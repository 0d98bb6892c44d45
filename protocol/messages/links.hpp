#pragma once

/// All that the actor which keeps a node's connections can be told by its own node. Other nodes reach no
/// actor: they only send this one bytes, so it knows from the connection itself whose they are.

#include "protocol/base/error.hpp"

namespace helix::actors {

/// Take connections on this listening socket, and begin to dial the peers.
struct OpenMesh {
  int socket = -1;
};

/// Greet the other nodes, drop the silent ones, and dial the missing.
struct TendLinks {};

/// Greet the other nodes now.
struct GreetPeers {};

/// The try to connect with this address has ended.
struct DialEnded {
  std::string address;
  Result<int> socket;
};

/// See `Mesh::call`.
struct CallNode {
  using Reply = std::string;
  std::string node;
  std::string topic;
  std::string request;
};

/// A service's answer to a call. It is dropped unless the caller is still linked over that connection.
struct AnswerCall {
  std::string caller;
  std::uint64_t connection = 0;  ///< 0 for a call from this node itself
  std::uint64_t call = 0;
  Result<std::string> outcome;
};

}  // namespace helix::actors
