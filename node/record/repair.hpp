#pragma once

#include "protocol/base/fields.hpp"
#include "protocol/base/file.hpp"

namespace helix::node {

/// A stream that has a hole in it, or has lost its end.
struct BrokenStream {
  std::string id;
  std::uint64_t whole_events = 0;  ///< how many come before the first that is lost
  std::string fate;                ///< what has become of it, in words

  HELIX_FIELDS(id, whole_events, fate)
};

struct Repair {
  std::optional<std::string> damage;  ///< none for a journal that was whole, and has been left as it was
  std::string kept_in;                ///< where the damaged journal now lies
  std::optional<std::uint64_t> lost_writes;  ///< from the journal's end; none if that cannot be told
  std::optional<Time> whole_until;           ///< the time of the newest event that is left
  std::vector<std::string> lost_rows;        ///< ranges of keys that a damaged table held
  std::vector<BrokenStream> broken_streams;
  std::vector<std::string> lost_artifacts;
  bool detached = false;  ///< it was a replica's, and is now a single node's

  HELIX_FIELDS(damage, kept_in, lost_writes, whole_until, lost_rows, broken_streams, lost_artifacts, detached)
};

/// Replaces a stopped node's damaged journal, in one step, with one that has all that is whole, and is marked
/// as wound back. No byte of the damaged one is deleted.
Repair repair_journal(const fs::path& data);

}  // namespace helix::node
