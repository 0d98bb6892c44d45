#pragma once

#include <optional>

#include "protocol/base/file.hpp"

namespace helix::workspace {

/// Locks a file or folder against other threads and processes until the descriptor is closed, which a
/// crash does too. Nothing if another holds it.
std::optional<Descriptor> try_lock(const fs::path& path);

/// As `try_lock`, but waits. Hold it only briefly.
Descriptor lock(const fs::path& path);

/// A private folder under the data folder's `scratch`, removed when this object goes.
class Scratch {
 public:
  explicit Scratch(const fs::path& data_dir);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const fs::path& path() const { return path_; }

  /// Removes the folders that a crashed process left.
  static void sweep(const fs::path& data_dir);

 private:
  fs::path path_;
  Descriptor lock_;
};

}  // namespace helix::workspace
