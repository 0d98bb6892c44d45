#pragma once

#include <functional>

#include "config/config.hpp"

namespace helix::config {

struct Loaded {
  Config config;
  std::vector<std::string> problems;  ///< one line for each file that could not be used
};

/// Checks a provider's table beyond its syntax, and may complete it.
using ProviderCheck = std::function<void(ProviderSpec&)>;

/// Reads `file`, which need not exist, and `agents/*.toml` beside it. Where a file is bad, what `last_good`
/// had from it stays.
Loaded load(const fs::path& file, const Config& last_good, const ProviderCheck& check);

/// Changes whenever a file that `config` was read from does, a script's included.
std::string files_fingerprint(const fs::path& file, const Config& config);

}  // namespace helix::config
