#pragma once

/// The typed interface of the one actor that a node publishes to the others.

#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/atom.hpp>
#include <caf/typed_actor.hpp>
#include <functional>

namespace helix::actors {

/// Something for the mesh's actor to do in its own context. It never crosses a network.
struct MeshStep {
  std::function<void()> work;
};

using hello_atom = caf::atom_constant<caf::atom("hello")>;
using call_atom = caf::atom_constant<caf::atom("call")>;
using answer_atom = caf::atom_constant<caf::atom("answer")>;

using MeshActor = caf::typed_actor<
    // From another node, again and again: this JSON says who I am. Every version must understand it.
    caf::reacts_to<hello_atom, std::string>,
    // From a linked node: my call with this number is for this topic, with these bytes.
    caf::reacts_to<call_atom, std::uint64_t, std::string, std::string>,
    // From a linked node: your call with this number gave these bytes, or this error code and message.
    caf::reacts_to<answer_atom, std::uint64_t, std::int32_t, std::string>,
    // From yourself: greet the linked nodes.
    caf::reacts_to<caf::tick_atom>,
    // From a thread of this node.
    caf::reacts_to<MeshStep>>;

}  // namespace helix::actors

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(helix::actors::MeshStep)
