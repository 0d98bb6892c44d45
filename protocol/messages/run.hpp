#pragma once

/// All that a run, and the directory of runs, can be asked.

#include <any>
#include <variant>

#include "protocol/catalog.hpp"
#include "protocol/events/placement.hpp"
#include "protocol/events/run.hpp"
#include "protocol/messages/address.hpp"
#include "protocol/messages/tree.hpp"

namespace helix::actors {

/// Take a turn. Its answer shows that the run has done all that it was sent before.
struct TakeTurn {};

/// Do what these stored signals ask, unless that is done already, and remove them.
struct ObeySignals {
  std::vector<Signal> signals;
};

/// End, if you are live, and cancel your descendants in any case. This and the next three answer with the
/// run's record.
struct CancelRun {
  std::string reason;
  bool even_if_ended = true;  ///< false leaves the descendants of an ended run alone
};

/// Let work in flight finish and start no more, and have your descendants do the same.
struct PauseRun {
  std::string by;
};

/// End a pause, or else a sleep, but never a hold.
struct ContinueRun {
  std::string by;
};

/// A person says this to you.
struct SayToRun {
  std::string by;
  std::string text;
};

/// Close this hold if it is still pending. The answer is its record.
struct DecideHold {
  HoldAnswer verdict;
  std::string by;
};

/// Journal how the notice to a hold's reviewer ended, if the hold is still pending.
struct RecordNotice {
  HoldNotified notice;
};

/// From the placement of jobs: journal what became of one of yours in the cluster. A mission that has ended
/// refuses.
struct RecordPlacement {
  PlacementNews news;
};

/// Apply or reject an edit of your agent's prompt that you queued.
struct DecidePromptChange {
  std::string change_id;
  bool approve = false;
  std::string by;
  std::optional<std::string> comment;
  AgentEditor editor;  ///< whose limits an approval must keep to
};

/// Start a run that begins with these copies of your events. It is your turn that does it, so that your
/// erasure either comes first and is seen, or finds the fork.
struct ForkRun {
  struct Copy {
    std::string type;
    Json envelope;
    Json content;
    Time time;
  };

  RunStarted started;
  std::vector<Copy> copies;  ///< from `run.started` on
  RunForked forked;
  std::optional<std::string> text;
};

/// Drop the erased subject's tag, as you have other subjects too.
struct UntagRun {
  Erasure erasure;
};

/// Erase the content of your events and holds. You have ended.
struct EraseRun {
  Erasure erasure;
};

/// Take no further step, as the node is stopping. Answer once no irreversible call's result is outstanding.
struct StopStepping {};

/// Answer whether an irreversible call of yours is under way.
struct ReportExternalCall {};

/// A run does a command in its next turn, and answers once that turn is on disk.
using RunCommand = std::variant<TakeTurn, ObeySignals, CancelRun, PauseRun, ContinueRun, SayToRun, DecideHold,
                                RecordNotice, RecordPlacement, DecidePromptChange, ForkRun, UntagRun,
                                EraseRun, StopStepping, ReportExternalCall>;

/// From work that the run started: its outcome, or a report of its progress. The run knows the value's type.
struct TaskNews {
  std::uint64_t task = 0;
  std::any value;
  bool is_outcome = false;
};

/// Pass this on, waking the run if need be. The answer is the run's, or why it cannot be read.
struct ToRun {
  using Reply = Json;
  std::string run_id;
  RunCommand command;
};

/// Some run has this `due_at` on disk. Timers run from the first of these on.
struct ExpectDue {
  /// The directory itself finds, in time, whatever is due later than this.
  static constexpr Millis kLookAhead = std::chrono::minutes(1);

  Time at;
};

/// Send `StopStepping` to every run that is awake or wakes later, and answer when those that are awake have.
struct StopRuns {
  using Reply = Unit;
};

/// Answer whether any run has an irreversible call under way.
struct FindExternalCalls {
  using Reply = bool;
};

/// The directory of runs.
using Runs = Address<ToRun, ExpectDue, StopRuns, FindExternalCalls>;

}  // namespace helix::actors
