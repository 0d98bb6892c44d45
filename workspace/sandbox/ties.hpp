#pragma once

/// What keeps commands on the machine that has the checkout. A tie is a clause that says why, such as "it
/// has submodules"; it is empty when another machine could run them as well.

#include "workspace/sandbox/sandbox.hpp"

namespace helix::workspace {

/// Everything that a grant gives is this machine's, except a network for `setup` to download from.
std::string tie_of(const Grants& grants);

/// For the tests of `commit`. `has_setup` says that the repository can install its dependencies anywhere.
std::string tie_of(const Checkout& checkout, const Mirror& mirror, const std::string& commit,
                   const SandboxOptions& options, bool has_setup, const std::stop_token& stop = {});

}  // namespace helix::workspace
