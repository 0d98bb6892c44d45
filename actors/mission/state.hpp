#pragma once

/// A mission as a fold over its events. It knows no clock or actor.

#include <set>

#include "protocol/events/mission.hpp"
#include "protocol/events/run.hpp"
#include "protocol/run.hpp"
#include "storage/reader.hpp"

namespace helix::actors {

struct Attempt : AttemptStarted {
  Time began;                ///< in a cluster, once it had a slot
  int earlier_failures = 0;  ///< in its phase, when it began
  std::optional<sim::Bid> bid;
  std::string node;       ///< in a cluster, where it was last placed
  bool has_left = false;  ///< that node
  std::vector<AttemptDisplaced> moves;
  std::optional<std::string> child_run_id;
  std::optional<SubagentEnded> child_end;
  std::optional<AttemptExecuted> work;
  std::optional<workspace::Validation> validation;
  bool judged = false;  ///< see `AttemptValidated`
  double seconds = 0;   ///< until it was validated
  bool closed = false;
  bool accepted = false;
  std::string reason;

  double cost_usd() const { return work ? work->cost_usd : 0; }
  bool waits_for_child() const { return child_run_id && !child_end; }
};

/// The bids that are in force, and what has come of them.
struct Round {
  int number = 1;
  std::optional<BidsOpened> opened;
  std::map<std::string, BidPlaced> bids;
  std::vector<std::string> plan;  ///< of the last simulation
  std::set<std::string> tried;

  std::optional<sim::Bid> bid_of(const std::string& strategy) const;
};

enum class PhaseStatus { pending, running, accepted, failed };

struct PhaseState : Phase {
  PhaseStatus status = PhaseStatus::pending;
  bool superseded = false;  ///< by a later plan
  std::string base;
  workspace::Targets targets;
  std::string output;
  Round round;
  std::optional<int> winner;  ///< the first attempt that passed validation
  std::string reason;         ///< why it failed
};

struct MissionState {
  std::string run_id;
  std::string goal;
  MissionInputs inputs;
  std::optional<Time> deadline;  ///< put off by the time spent waiting for a person
  std::optional<Time> paused_at;
  std::vector<std::string> notes;  ///< what people have said to it

  std::optional<MissionSurveyed> survey;
  std::optional<MissionTies> ties;
  std::optional<MissionPreflight> preflight;
  std::optional<IssueRead> issue;
  std::optional<workspace::Baseline> baseline;
  workspace::Targets targets;

  int drafts = 0;
  std::optional<Plan> draft;  ///< not in force yet
  bool failed_since_draft = false;
  std::vector<PhaseState> phases;  ///< by number, from 1; so are the attempts
  std::vector<Attempt> attempts;
  std::string head;  ///< the last checkpoint
  std::optional<std::string> stopped;
  std::optional<HoldDecided> decision;  ///< that has not been acted on
  std::size_t questions_answered = 0;
  double planning_cost_usd = 0;
  double bidding_cost_usd = 0;

  std::optional<workspace::Validation> judgement;
  std::optional<MissionDelivered> delivered;
  std::vector<workspace::FileChange> changes;
  std::optional<std::string> report_artifact_id;
  std::optional<PublishPrepared> prepared;
  std::optional<Publication> publishing;  ///< the pull request was asked for, and no answer is on record
  Json publish_resume;                    ///< see `HoldQueued::resume`
  std::optional<PublishEnded> published;

  void apply(const Event& event);

  const PhaseState& phase(int number) const { return phases.at(static_cast<std::size_t>(number) - 1); }
  const Attempt& attempt(int number) const { return attempts.at(static_cast<std::size_t>(number) - 1); }
  const NamedStrategy& strategy(const std::string& name) const;
  /// The phase that is running, else the first that has not begun; null if there is none.
  const PhaseState* current_phase() const;
  /// Oldest first.
  std::vector<const Attempt*> attempts_of(int phase) const;
  std::vector<const Attempt*> refused_in(int phase) const;
  bool has_checkpoint() const { return survey && head != survey->start; }
  /// Its own, or the one that it checks: from the survey's `origin` to `head`.
  bool has_change() const { return has_checkpoint() || (survey && inputs.change); }

 private:
  void apply_opening(const Event& event);
  void apply_planning(const Event& event);
  void apply_bidding(const Event& event);
  void apply_attempts(const Event& event);
  void apply_closing(const Event& event);
  PhaseState& edit_phase(int number) { return const_cast<PhaseState&>(phase(number)); }
  Attempt& edit_attempt(int number) { return const_cast<Attempt&>(attempt(number)); }
};

/// Folds a mission from the journal. Throws `invalid_params` for any other run.
MissionState state_of(const storage::Reader& rows, const Run& run);

/// The result of a mission that has ended. Throws `invalid_params` for any other run.
MissionResult ended_mission(const Run& run);

}  // namespace helix::actors
