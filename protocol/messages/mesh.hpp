#pragma once

/// Calls between the nodes of a cluster.

#include "protocol/base/async.hpp"
#include "protocol/cluster.hpp"

namespace helix {

/// A link carries one message at a time, heartbeats included, so anything long travels in pieces of this
/// size.
inline constexpr std::size_t kMeshPieceBytes = 1 << 20;

/// This node's links, each over mutual TLS and watched by heartbeats. Any thread may call it. Services,
/// watchers and replies all run in the mesh's one actor, in the order of arrival, and must not block.
class Mesh {
 public:
  /// `reply` may be kept, and called later from any thread. A service that throws has replied with that
  /// error.
  using Service = std::function<void(const std::string& from, std::string request, Done<std::string> reply)>;
  /// Hears that a node is linked, that it says something new of itself, or that its link is lost.
  using Watcher = std::function<void(const Peer& peer, bool linked)>;

  virtual ~Mesh() = default;

  virtual Peer self() const = 0;
  /// The other nodes that are linked now, by name.
  virtual std::vector<Peer> peers() const = 0;

  /// Both are for use before the mesh is opened, and last for good.
  virtual void serve(std::string topic, Service service) = 0;
  virtual void watch(Watcher watcher) = 0;

  /// Sends bytes to a service of `node`, which may be this one. There is no time limit: `reply` hears the
  /// answer, or `node_unreachable` once the node has died, frozen or been cut off. An answer
  /// that comes after that is dropped.
  virtual void call(const std::string& node, std::string_view topic, std::string request,
                    Done<std::string> reply) = 0;
};

Error link_loss(std::string_view node);

}  // namespace helix
