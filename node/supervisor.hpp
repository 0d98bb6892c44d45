#pragma once

#include "actors/system/actor_system.hpp"
#include "node/vocabulary.hpp"

namespace helix::node {

/// Starts an actor that watches every fixed one, and stops the process when one of them ends. Its callers
/// would otherwise wait for ever, and a restart takes everything up from the journal.
void supervise(ActorSystem& system);

}  // namespace helix::node
