#pragma once

#include "actors/journal/ledger.hpp"

namespace helix::actors {

/// Puts a message in an agent's inbox and wakes its sleeping runs. Throws `tree_boundary_violation` if the
/// agent belongs to another tree.
Message send_message(Tree& tree, std::string from, const std::string& to_agent_id, Json body,
                     const std::vector<std::string>& subject_ids);

/// The oldest unread messages of an agent, a bounded number at a time.
std::vector<Message> unread_messages(const storage::Reader& rows, const std::string& agent_id);

}  // namespace helix::actors
