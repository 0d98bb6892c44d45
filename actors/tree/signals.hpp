#pragma once

/// A tree reaches its runs through signals: rows that stay until the run has acted on them, so that a
/// cancellation or a child's end survives a crash.

#include "actors/tree/ledger.hpp"

namespace helix::actors {

inline constexpr std::string_view kStoppedByUser = "stopped_by_user";
/// Who is named as having paused the runs of a server that started paused. No key has this name.
inline const std::string kByServerStart = "server:start";

/// Leaves a signal for a run, which is delivered once the tree's transaction is on disk.
void send_signal(Tree& tree, const std::string& run_id, Signal::Kind kind, std::string detail = {});
void signal_live_runs(Tree& tree, const std::string& agent_id, Signal::Kind kind,
                      const std::string& detail = {});
void signal_descendants(Tree& tree, const std::string& run_id, Signal::Kind kind,
                        const std::string& detail = {});

/// The id of the signal that tells a run of a rewind. A run looks for it before all else, so that no timer or
/// call overtakes it.
inline std::string rewind_signal_id(const std::string& run_id) { return "rewind_" + run_id; }

/// When the journal was last wound back, and by what. It is an event of the catalog, and a row.
struct LastRewind {
  std::string cause;
  Time at;

  HELIX_FIELDS(ENVELOPE(cause, at))
  static constexpr std::string_view kType = "journal.rewound";
};

/// At a start: delivers the signals that were left, wakes the runs that were running, and starts the timers.
void recover_runs(const storage::Reader& rows, const Runs& runs);

}  // namespace helix::actors
