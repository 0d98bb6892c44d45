#pragma once

/// The typed interfaces of a mission's actors. What an executor gets and gives is JSON text, which can cross
/// a network.

#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/atom.hpp>
#include <caf/typed_actor.hpp>

#include "protocol/base/async.hpp"
#include "protocol/base/json.hpp"

namespace helix::actors {

/// An order for the executor of one lane of a mission, and whom to tell.
struct Dispatch {
  std::string run_id;
  int lane = 0;
  Json order;
  Done<Json> done;
};

/// Something for a bid's actor to do in its own context.
struct BidStep {
  std::function<void()> work;
};

using order_atom = caf::atom_constant<caf::atom("order")>;
using halt_atom = caf::atom_constant<caf::atom("halt")>;
using dismiss_atom = caf::atom_constant<caf::atom("dismiss")>;
using done_atom = caf::atom_constant<caf::atom("done")>;

using ExecutorActor = caf::typed_actor<
    // Do this job after those before it, and answer with `{value}` or `{code, message}`.
    caf::replies_to<order_atom, std::string>::with<std::string>,
    // Stop the jobs that you have been given so far.
    caf::reacts_to<halt_atom>,
    // Stop them, give up your worktree, and end.
    caf::reacts_to<dismiss_atom>,
    // From your own thread: the oldest job is done, with this answer.
    caf::reacts_to<done_atom, std::string>,
    // From your own thread: the worktree is given up.
    caf::reacts_to<done_atom>>;

using CrewActor = caf::typed_actor<
    // Pass this to its executor, spawning one if the lane has none.
    caf::reacts_to<Dispatch>,
    // Halt the executor of this run and lane.
    caf::reacts_to<halt_atom, std::string, int>,
    // Dismiss it for good; a negative lane stands for all of the run's.
    caf::reacts_to<dismiss_atom, std::string, int>,
    // The node is stopping: dismiss every executor, and end.
    caf::reacts_to<dismiss_atom>>;

using BidActor = caf::typed_actor<
    // From the network's thread, or yourself: the model has answered, or it is time to ask again.
    caf::reacts_to<BidStep>,
    // Your time is up, or the mission is over.
    caf::reacts_to<halt_atom>>;

}  // namespace helix::actors

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(helix::actors::Dispatch)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(helix::actors::BidStep)
