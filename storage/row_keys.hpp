#pragma once

/// The keys of rows that are neither events (`e/`), records (`t/`), their indexes (`i/`) nor blobs (`b/`).

#include "storage/reader.hpp"

namespace helix::storage {

/// Followed by a subject's keyed hash, a slash and a stream that holds the subject's data.
inline const std::string kSubjectStreamPrefix = "s/";
/// Followed by the keyed hash of an idempotency key. The value names the request and the run that it started.
inline const std::string kIdempotencyPrefix = "o/";
/// Followed by an agent's id. The value says how far its schedule has been followed.
inline const std::string kSchedulePrefix = "c/";

/// The count of the journal's starts.
inline const std::string kEpochRow = "meta/epoch";
/// Is there from the moment that a journal may have lost its latest writes, until a server has told the runs.
/// Its value names the cause, as in "a restore".
inline const std::string kRewindRow = "meta/rewind";
/// The cause and the time of the last rewind that the runs were told of.
inline const std::string kLastRewindRow = "meta/last_rewind";
/// Is there while runs wait for `node.resume`. Its value is the cause of the rewind, if there was one.
inline const std::string kPausedRow = "meta/paused";
/// How far a replica has applied the cluster's log.
inline const std::string kMarkRow = "meta/replica";
/// The number of the last purge that a leader asked for, which is replicated, and of the last made here.
inline const std::string kPurgeRow = "meta/purge";
inline const std::string kPurgedRow = "meta/purged";

inline Changes::value_type rewind_row(std::string cause) { return {kRewindRow, std::move(cause)}; }

/// Whether runs were paused at a start, and have not been taken up. Schedules wait meanwhile.
inline bool is_start_paused(const Reader& rows) { return rows.get(kPausedRow).has_value(); }

/// The cause, while they are paused because the journal was wound back.
inline std::optional<std::string> pausing_rewind(const Reader& rows) {
  const auto cause = rows.get(kPausedRow);
  return cause == "" ? std::nullopt : cause;
}

}  // namespace helix::storage
