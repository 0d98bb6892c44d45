#include "protocol/base/descriptors.hpp"

#include <sys/resource.h>

#include <algorithm>

namespace helix {

DescriptorBudget share_descriptors(std::size_t limit) {
  constexpr std::size_t kFewest = 256;
  // Each connection has buffers too, so a limit of a million must not allow that many.
  constexpr std::size_t kMost = 128 << 10;
  // While its host is looked up, a call has a socket pair and the resolver's socket.
  constexpr std::size_t kPerCall = 3;
  constexpr std::size_t kPerCommand = 16;
  constexpr std::size_t kPerRelay = 4;
  const std::size_t total = std::clamp(limit, kFewest, kMost);
  const std::size_t journal = std::min<std::size_t>(total / 8, 512);
  // Commands can use half of these, and relays a quarter. The rest is for the journal's log and
  // compactions, git, and the links between nodes.
  const std::size_t local = std::min<std::size_t>(total / 4, 16 << 10);
  const std::size_t network = total - journal - local;
  const std::size_t connections = network * 55 / 100;
  return {.journal_files = journal,
          .connections = connections,
          .outgoing_calls = (network - connections) / kPerCall,
          .commands = local / kPerCommand / 2,
          .relayed_connections = local / kPerRelay / 4};
}

DescriptorBudget descriptor_budget() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return share_descriptors(files.rlim_cur);
}

}  // namespace helix
