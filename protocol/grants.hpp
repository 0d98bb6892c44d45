#pragma once

#include <string>
#include <vector>

#include "protocol/base/fields.hpp"

namespace helix {

enum class Network { never, setup, always };
constexpr auto enum_names(Network) { return names("never", "setup", "always"); }

/// What the user's own configuration allows a repository or a strategy beyond the default.
struct Grants {
  std::vector<std::string> env;     ///< variables to pass on: names, or patterns such as `AWS_*`
  std::vector<std::string> mounts;  ///< absolute or `~/` paths to show; writes to them are thrown away
  std::vector<std::string> files;   ///< untracked files or folders of the checkout to supply, or patterns
  std::vector<std::string>
      services;  ///< `PORT` or `HOST:PORT`, reached at localhost:PORT; or a socket's path
  Network network = Network::never;
  std::vector<std::string> keys;  ///< those whose missions get all this, as the owner's do

  HELIX_FIELDS(env, mounts, files, services, network, keys)
};

/// The `[sandbox]` table: what one command may use.
struct SandboxLimits {
  std::optional<int> memory_mb;  ///< by default, three quarters of the machine's
  int processes = 8192;          ///< threads count too
  int disk_mb = 50 << 10;        ///< of all the folders that the sandbox writes to, its worktree included

  HELIX_FIELDS(memory_mb, processes, disk_mb)
  void validate() const {
    if (memory_mb && *memory_mb < 16) fail(ErrorKind::invalid_params, "memory_mb must be at least 16");
    if (processes < 8) fail(ErrorKind::invalid_params, "processes must be at least 8");
    if (disk_mb < 1) fail(ErrorKind::invalid_params, "disk_mb must be at least 1");
  }
};

}  // namespace helix
