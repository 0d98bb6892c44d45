#pragma once

/// A tree's learning memory. An expired record is in no answer, and is swept away later.

#include "actors/tree/audience.hpp"
#include "actors/tree/ledger.hpp"
#include "storage/paging.hpp"

namespace helix::actors {

inline constexpr std::string_view kMemoryWritten = "memory.written";
inline constexpr std::string_view kMemoryDeleted = "memory.deleted";

struct MemoryRead : storage::PageRequest {
  std::string space;
  std::optional<std::string> key;
  std::optional<std::string> subject_id;  ///< only records with this tag

  HELIX_FIELDS(RENAMED("namespace", space, kRequired), key, subject_id, INHERITED(storage::PageRequest))
};

/// Adds a record, or replaces the one with the same namespace and key, which keeps its id. Without a
/// subject of its own it has the writer's. A writer who does not see everything replaces only a record about
/// the same subjects, so each customer can have a key to themselves.
MemoryRecord write_memory(Tree& tree, MemoryWrite write, const std::string& agent_id,
                          const std::vector<std::string>& writer_subjects, const Audience& writer = {});

/// By key, it gives at most one record: that about the reader's own subjects before a shared one.
storage::Page<MemoryRecord> read_memory(const storage::Reader& rows, const std::string& root,
                                        const MemoryRead& read, Time now, const Audience& reader = {});

/// Returns how many were deleted, of those that the caller sees. Throws `tree_boundary_violation` for another
/// tree's record.
std::size_t delete_memory(Tree& tree, const MemoryFilter& filter, const Audience& caller = {});

/// Whether a record has this tag, if one is asked for.
bool is_about(const MemoryRecord& record, const std::optional<std::string>& subject_id);

/// The query for one namespace of a tree, or for all of them.
storage::Query memory_query(const storage::Reader& rows, const std::string& root,
                            const std::optional<std::string>& space);

}  // namespace helix::actors
