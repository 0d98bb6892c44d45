#pragma once

#include <mutex>

#include "actors/tree/audience.hpp"
#include "protocol/base/clock.hpp"
#include "protocol/tree_records.hpp"
#include "storage/journal.hpp"
#include "storage/search/bm25.hpp"

namespace helix::actors {

struct MemorySearch {
  std::string space;
  std::string query;
  int k = 10;
  std::optional<std::string> subject_id;  ///< only records with this tag

  HELIX_FIELDS(RENAMED("namespace", space, kRequired), REQUIRED(query), k, subject_id)
  void validate() const;
};

struct ScoredMemory : MemoryRecord {
  double score = 0;

  HELIX_FIELDS(INHERITED(MemoryRecord), score)
};

/// Searches memory. A namespace's index is built in RAM at its first search and afterwards follows the
/// tree's stream, so writes pay nothing for it, and no word of a record ever becomes a key on disk.
class MemoryIndex {
 public:
  MemoryIndex(const storage::Journal& journal, const WallClock& clock) : journal_(journal), clock_(clock) {}

  /// Blocks, so it belongs on a reader thread.
  std::vector<ScoredMemory> search(const std::string& root, const MemorySearch& search,
                                   const Audience& reader = {});

  /// Drops every index, after an erasure.
  void forget();

 private:
  struct Space;
  std::shared_ptr<Space> space_of(const std::string& address);

  const storage::Journal& journal_;
  const WallClock& clock_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Space>> spaces_;
  std::uint64_t uses_ = 0;
};

}  // namespace helix::actors
