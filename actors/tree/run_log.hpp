#pragma once

#include "actors/tree/ledger.hpp"
#include "protocol/events/run.hpp"

namespace helix::actors {

/// One run's stream, and the part of its fold that every kind of run shares. Live work and recovery both
/// pass each event through `apply`.
class RunLog {
 public:
  /// A run that has no events yet.
  explicit RunLog(std::string run_id);

  /// Masks, appends and applies an event. The view lasts until the next one.
  Event append(Transaction& transaction, Draft draft);
  /// Appends and applies a copy of another run's event, which keeps its time.
  void inherit(storage::Batch& batch, const Draft& draft, Time time);
  void apply(const Event& event);
  /// Takes up the stream at its end. A live run's events must have been applied; an ended one needs none.
  void resume(Run stored, storage::Head head);

  /// Writes the run's record into the batch if it has changed.
  void project(Transaction& transaction);
  /// Replaces the record of an ended run, for erasure.
  void rewrite(Run record) { record_ = std::move(record); }

  const Run& record() const { return record_; }
  /// The record as it was last projected; none before the first commit.
  const std::optional<Run>& stored() const { return stored_; }
  const storage::Head& head() const { return head_; }
  const RunStarted& started() const { return started_; }
  const Definition& definition() const { return *started_.definition; }

  const std::optional<std::string>& paused_by() const { return paused_by_; }
  bool paused() const { return paused_by_.has_value(); }
  /// The cause, from `run.rewound` until `run.released`.
  const std::optional<std::string>& rewound_by() const { return started_.rewound_by; }
  bool descendant_waits() const { return descendant_waits_; }
  const std::optional<RunWaiting>& waiting() const { return waiting_; }
  const std::map<std::string, Hold>& pending_holds() const { return pending_holds_; }
  /// Dollars by the position of the event that set them aside.
  const std::map<std::uint64_t, double>& reservations() const { return reservations_; }
  /// When `max_wall_seconds` runs out; none while the run waits for a person, as that time is not counted.
  std::optional<Time> deadline() const;

 private:
  void apply_start(RunStarted started, Time time);
  void apply_fork(Time time);
  bool apply_wait(const Event& event);
  void derive_state(Time time);

  Run record_;
  std::optional<Run> stored_;
  storage::Head head_;
  RunStarted started_;
  std::optional<std::string> paused_by_;
  bool descendant_waits_ = false;
  std::optional<RunWaiting> waiting_;
  std::map<std::string, Hold> pending_holds_;
  std::map<std::uint64_t, double> reservations_;
  std::optional<Time> with_person_since_;
  Millis with_person_{0};
};

}  // namespace helix::actors
