#pragma once

#include <cstddef>

namespace helix {

/// How the files that a process may have open are shared out, so that no use can take another's.
struct DescriptorBudget {
  std::size_t journal_files = 0;  ///< tables that the store keeps open
  std::size_t connections = 0;    ///< from clients
  std::size_t outgoing_calls = 0;
  std::size_t commands = 0;             ///< that run in sandboxes
  std::size_t relayed_connections = 0;  ///< from sandboxes to granted services
};

DescriptorBudget share_descriptors(std::size_t limit);

/// For this process's limit as it is now.
DescriptorBudget descriptor_budget();

}  // namespace helix
