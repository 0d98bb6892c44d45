#pragma once

/// The file beside the logs that says how far they reach. RocksDB takes a log that is cut or missing for a
/// short one, so only a mark kept outside it can tell them apart.

#include <array>
#include <cstdint>
#include <optional>

#include "protocol/base/file.hpp"

namespace helix::storage {

inline constexpr std::string_view kProgressFile = "PROGRESS";

struct WriteProgress {
  std::uint64_t last_write = 0;  ///< the number of the last write that is known to be synced
  /// The latest logs, newest first, so that one which has gone can be named; 0 for none.
  std::array<std::uint64_t, 4> logs{};
};

/// Nothing if the journal has no such file. Throws if it is damaged.
std::optional<WriteProgress> read_progress(const fs::path& journal);

class ProgressFile {
 public:
  /// Opens or creates the journal's.
  explicit ProgressFile(const fs::path& journal);

  void note_log(std::uint64_t number);
  /// Call it once that write is synced, and before it is acknowledged. The mark then outlasts the process at
  /// once, and the machine after `sync`.
  void advance(std::uint64_t last_write);
  /// Any thread may call this, also during `advance`.
  void sync() const;

 private:
  void require(bool done) const;

  fs::path path_;
  WriteProgress progress_;
  Descriptor file_;
};

}  // namespace helix::storage
