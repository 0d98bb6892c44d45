#pragma once

/// Finding, starting and stopping the server of a data folder.

#include "cli/command.hpp"
#include "protocol/base/fields.hpp"

namespace helix::cli {

/// `server.json`, which a server writes once it accepts calls.
struct ServerFile {
  std::string url;
  std::string token;
  int pid = 0;
  std::string public_key;
  std::string certificate;  ///< the file to trust, when it serves TLS
  bool on_demand = false;   ///< a command started it, and it exits when idle
  std::string identity;     ///< see `server_identity`

  HELIX_FIELDS(REQUIRED(url, token, pid), public_key, certificate, on_demand, identity)
};

/// Stands for the program, the configuration file and the credentials that a server has or would have.
std::string server_identity(const std::string& settings_identity);

/// None if no server holds the folder.
std::optional<ServerFile> running_server(const fs::path& data);

/// Starts a server that exits when idle, and waits until it accepts calls. Throws what it said if it fails.
ServerFile start_server(const fs::path& data, const fs::path& config_file);

/// Waits until no server holds the folder.
void wait_for_exit(const fs::path& data);

/// Held while a command looks for a server, or starts or replaces one.
Descriptor lock_starting(const fs::path& data);

}  // namespace helix::cli
