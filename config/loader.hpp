#pragma once

#include <functional>

#include "config/config.hpp"

namespace helix::config {

struct Loaded {
  Config config;
  std::vector<std::string> problems;  ///< one line for each file that could not be used
};

/// What only the layers above can judge. Each throws for a bad table.
struct Checks {
  std::function<void(ProviderSpec&)> provider;  ///< may complete it
  std::function<void(const PolicyRule&)> rule;
};

/// Reads `file`, which need not exist, and `agents/*.toml` beside it. Where a file is bad, what `last_good`
/// had from it stays.
Loaded load(const fs::path& file, const Config& last_good, const Checks& check);

/// Changes whenever a file that `config` was read from does, a script's included.
std::string files_fingerprint(const fs::path& file, const Config& config);

}  // namespace helix::config
