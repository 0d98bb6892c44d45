#pragma once

/// What a sandbox shows, as plain values.

#include "protocol/grants.hpp"
#include "workspace/process/process.hpp"

namespace helix::workspace {

enum class Access {
  hidden,     ///< covered by something empty
  read_only,  ///< of the sources, only the last is shown
  discarded,  ///< copy-on-write, and writes last for one command
  layered,    ///< copy-on-write, and writes go to `upper`
  writable,
};

struct Mount {
  Access access = Access::read_only;
  fs::path target;
  std::vector<fs::path> sources;  ///< later ones cover earlier ones
  fs::path upper;
  bool is_cache = false;  ///< of downloaded packages, to which `setup` may add
};

/// A TCP port of the sandbox's loopback that leads to the same port of `host`.
struct Service {
  std::string host;
  std::uint16_t port = 0;
};

struct View {
  Env env;
  std::vector<Mount> mounts;  ///< in any order, except that the later of two at one target is seen
  std::vector<Service> services;
  std::vector<std::string> secrets;  ///< to mask in output
  bool network = false;
};

/// Is `path` the same as `folder`, or below it? Links are not followed.
bool is_within(const fs::path& path, const fs::path& folder);

/// The system, and the toolchains and package caches that the caller's environment points at. It shows
/// nothing of `checkout`. `program_folders` count as part of the PATH.
View machine_view(const Env& caller, const fs::path& checkout, const std::vector<fs::path>& program_folders);

/// Adds the variables, mounts and services of `grants`. Throws `invalid_params` for one that names nothing.
void apply_grants(View& view, const Grants& grants, const Env& caller);

/// Opens the network and passes on the caller's proxies and registries, or tells package managers not to try.
void set_network(View& view, bool open, const Env& caller);

}  // namespace helix::workspace
