#pragma once

#include <set>

#include "actors/tools/tool.hpp"
#include "config/config.hpp"

namespace helix::cli {

class Client;

/// What the MCP servers have, as far as they answered.
struct ServedTools {
  actors::ToolList tools;
  std::set<std::string> servers;  ///< those that listed theirs
};

struct PolicyFinding {
  std::string subject;
  std::string detail;
  bool is_fault = true;  ///< else a note
};

/// Checks the configuration's rules against the tools. With a server to ask, it checks each agent's own rules
/// too, and that every reviewer has a key.
std::vector<PolicyFinding> check_policy(const config::Config& config, const ServedTools& served,
                                        Client* server);

}  // namespace helix::cli
