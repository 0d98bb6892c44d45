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

}  // namespace helix
