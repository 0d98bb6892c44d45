#pragma once

/// The typed interfaces of the runtime's actors. Only shells include this, as it brings in CAF.

#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/atom.hpp>
#include <caf/typed_actor.hpp>
#include <memory>

#include "protocol/messages/work.hpp"

namespace helix::actors {

/// An input for a run, and whom to tell if the run cannot be read.
struct Delivery {
  std::string run_id;
  RunInput input;
  Done<> refused;
};

/// A run as folded from the journal.
struct Folded {
  Result<std::shared_ptr<RunCore>> core;
};

struct Committed {
  Result<> outcome;
};

using fold_atom = caf::atom_constant<caf::atom("fold")>;
using retire_atom = caf::atom_constant<caf::atom("retire")>;
using due_atom = caf::atom_constant<caf::atom("due")>;

using RunActor = caf::typed_actor<
    // From the directory: do this in your next turn.
    caf::reacts_to<Delivery>,
    // From one of your own tasks: the same.
    caf::reacts_to<RunInput>,
    // From yourself: try again to read the run.
    caf::reacts_to<fold_atom>,
    // From a reader thread: here is the run.
    caf::reacts_to<Folded>,
    // From the journal: your turn is on disk, or has failed.
    caf::reacts_to<Committed>>;

using RunDirectoryActor = caf::typed_actor<
    // Pass this to its run, spawning the run's actor if it has none.
    caf::reacts_to<Delivery>,
    // This run is idle after so many deliveries; end its actor unless more are on their way.
    caf::reacts_to<retire_atom, std::string, std::uint64_t>,
    // Some run is due at this time, in milliseconds since 1970.
    caf::reacts_to<due_atom, std::int64_t>,
    // From yourself: the alarm with this number has rung.
    caf::reacts_to<caf::tick_atom, std::uint64_t>>;

using OwnerActor = caf::typed_actor<
    // Do this as the only writer of the streams that you own.
    caf::reacts_to<OwnerWork>>;

using ReviewQueueActor = caf::typed_actor<
    // Check the reviewer and the verdict, and forward it to the hold's run.
    caf::reacts_to<Review>>;

}  // namespace helix::actors

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(helix::actors::Delivery)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(helix::actors::RunInput)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(helix::actors::Folded)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(helix::actors::Committed)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(helix::actors::OwnerWork)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(helix::actors::Review)
