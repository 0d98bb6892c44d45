#pragma once

#include "actors/tree/ledger.hpp"

namespace helix::actors {

/// Puts a message in an agent's inbox and wakes those of its runs that may read it. Throws
/// `tree_boundary_violation` if the agent belongs to another tree.
Message send_message(Tree& tree, NewMessage letter);

/// The oldest unread messages of an agent, a bounded number at a time: all, or those that `reader` may read.
/// A run reads none that is for another run, or about subjects that neither it nor its agent is tagged with.
std::vector<Message> unread_messages(const storage::Reader& rows, const std::string& agent_id,
                                     const Run* reader = nullptr);

}  // namespace helix::actors
