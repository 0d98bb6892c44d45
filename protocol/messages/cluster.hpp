#pragma once

/// The typed interface of the actor that keeps a node's connections. Other nodes reach no actor: they only
/// send this one bytes, so it knows from the connection itself whose they are.

#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/atom.hpp>
#include <caf/io/system_messages.hpp>
#include <caf/typed_actor.hpp>
#include <functional>

namespace helix::actors {

/// Something for the mesh's actor to do in its own context. It never crosses a network.
struct MeshStep {
  std::function<void()> work;
};

using MeshActor = caf::typed_actor<
    // From the network: somebody has connected, sent bytes, or hung up; the port is gone.
    caf::reacts_to<caf::io::new_connection_msg>, caf::reacts_to<caf::io::new_data_msg>,
    caf::reacts_to<caf::io::connection_closed_msg>, caf::reacts_to<caf::io::acceptor_closed_msg>,
    // From yourself: greet the other nodes, drop the silent ones, and dial the missing.
    caf::reacts_to<caf::tick_atom>,
    // From a thread of this node.
    caf::reacts_to<MeshStep>>;

}  // namespace helix::actors

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(helix::actors::MeshStep)
