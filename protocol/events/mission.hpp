#pragma once

/// A mission's events, in the order in which they come.

#include "protocol/agent.hpp"
#include "protocol/changes.hpp"
#include "protocol/events/placement.hpp"
#include "protocol/market.hpp"
#include "protocol/mission.hpp"
#include "protocol/strategy.hpp"
#include "protocol/validation.hpp"

namespace helix {

/// A strategy that cannot run here.
struct Unavailable {
  std::string strategy;
  std::string reason;

  HELIX_FIELDS(strategy, reason)
};

/// Where the mission starts.
struct MissionSurveyed {
  static constexpr std::string_view kType = "mission.surveyed";
  std::string root;
  std::string subfolder;
  std::string base;  ///< a commit of the user's
  std::string base_branch;
  std::string origin;  ///< `base`, or the commit on it that holds the uncommitted work
  std::string start;   ///< `origin`, or the result of the run that this one continues
  std::string remote_url;
  std::string earlier_goal;                ///< that run's
  std::vector<std::string> earlier_tests;  ///< what that run made pass
  /// In a cluster, the name of its mirror, as two nodes may have different repositories at one path. Empty
  /// for the mirror that `root` alone names.
  std::string mirror;
  /// For a check, `start` is the change, `earlier_goal` its commits' messages, and these are its files.
  std::optional<std::vector<workspace::FileChange>> changes;

  HELIX_FIELDS(root, subfolder, ENVELOPE(base), base_branch, ENVELOPE(origin, start), remote_url,
               earlier_goal, earlier_tests, mirror, changes)
};

/// In a cluster: whether the mission's work may leave the node that has the checkout, and what goes with it.
struct MissionTies {
  static constexpr std::string_view kType = "mission.housed";
  std::string home;
  std::string tie;  ///< what keeps all of its work there; empty if nothing does
  bool setup_has_network = false;
  std::vector<std::string> protect;  ///< the user's patterns, as the home resolves their paths

  HELIX_FIELDS(ENVELOPE(home), tie, ENVELOPE(setup_has_network), protect)
};

/// What the mission has to work with, settled before it spends. A later change of configuration leaves it.
struct MissionPreflight {
  static constexpr std::string_view kType = "mission.preflight";
  std::vector<NamedStrategy> strategies;
  std::vector<Unavailable> unavailable;
  std::optional<Runner> planner;
  std::optional<Runner> bidder;  ///< absent: the cheapest of the strategies' models
  bool sandboxed = true;
  double value_usd = 0;
  double budget_usd = 0;
  int max_attempts = 0;
  int max_parallel = 1;
  std::uint32_t seed = 0;

  HELIX_FIELDS(strategies, unavailable, planner, bidder,
               ENVELOPE(sandboxed, value_usd, budget_usd, max_attempts, max_parallel, seed))
};

struct IssueRead {
  static constexpr std::string_view kType = "mission.issue";
  std::int64_t number = 0;
  std::string title;
  std::string text;  ///< with the comments

  HELIX_FIELDS(ENVELOPE(number), title, text)
};

struct MissionBaseline {
  static constexpr std::string_view kType = "mission.baseline";
  workspace::Baseline baseline;
  workspace::Targets targets;  ///< the user's, or else what fails

  HELIX_FIELDS(baseline, targets)
};

/// A plan that is not in force yet. It has no phases if a new one was asked for in vain.
struct PlanDrafted {
  static constexpr std::string_view kType = "plan.drafted";
  std::vector<Phase> phases;
  std::string model;    ///< empty if none was asked
  std::string problem;  ///< why the model gave no plan
  double cost_usd = 0;

  HELIX_FIELDS(phases, ENVELOPE(model), problem, ENVELOPE(cost_usd))
};

/// These phases take the place of all that failed or have not begun.
struct MissionPlanned {
  static constexpr std::string_view kType = "mission.planned";
  std::vector<Phase> phases;

  HELIX_FIELDS(phases)
};

struct PhaseStarted {
  static constexpr std::string_view kType = "phase.started";
  int phase = 0;
  std::string goal;
  std::string base;
  workspace::Targets targets;
  std::string output;  ///< what the failing tests printed

  HELIX_FIELDS(ENVELOPE(phase), goal, ENVELOPE(base), targets, output)
};

struct BidsOpened {
  static constexpr std::string_view kType = "bids.opened";
  int phase = 0;
  std::vector<std::string> bidders;
  bool skipped = false;  ///< models were not asked, as their bids could not change the choice

  HELIX_FIELDS(ENVELOPE(phase, bidders, skipped))
};

struct BidPlaced {
  static constexpr std::string_view kType = "bid.placed";
  int phase = 0;
  std::string strategy;
  std::string model;    ///< empty if none was asked
  std::string summary;  ///< or why there is no bid
  std::vector<std::string> files;
  std::optional<double> confidence;  ///< absent when there is no bid
  double cost_usd = 0;

  HELIX_FIELDS(ENVELOPE(phase, strategy, model), summary, files, ENVELOPE(confidence, cost_usd))
};

struct BidsSimulated {
  static constexpr std::string_view kType = "bids.simulated";
  int phase = 0;
  std::size_t history = 0;  ///< how many past outcomes it learned from
  sim::Situation situation;
  sim::Selection decision;
  std::vector<sim::Duplicate> duplicates;

  HELIX_FIELDS(ENVELOPE(phase, history), situation, decision, duplicates)
};

struct StandbyPromoted {
  static constexpr std::string_view kType = "standby.promoted";
  int phase = 0;
  std::string strategy;
  std::string replaces;

  HELIX_FIELDS(ENVELOPE(phase, strategy, replaces))
};

/// No standby is left that is worth trying. Strategies bid again, told what failed.
struct BidsReopened {
  static constexpr std::string_view kType = "bids.reopened";
  int phase = 0;
  int round = 0;

  HELIX_FIELDS(ENVELOPE(phase, round))
};

struct AttemptStarted {
  static constexpr std::string_view kType = "attempt.started";
  int attempt = 0;  ///< from 1, across all phases
  int phase = 0;
  std::string strategy;
  std::string base;
  std::string ref;  ///< what keeps its work in the mirror

  HELIX_FIELDS(ENVELOPE(attempt, phase, strategy, base, ref))
};

/// A sub-run does the attempt's work.
struct AttemptDelegated {
  static constexpr std::string_view kType = "attempt.delegated";
  int attempt = 0;
  std::string child_run_id;

  HELIX_FIELDS(ENVELOPE(attempt, child_run_id))
};

struct AttemptExecuted {
  static constexpr std::string_view kType = "attempt.executed";
  int attempt = 0;
  std::string commit;  ///< empty if nothing changed
  std::string tree;
  std::vector<std::string> files;    ///< the first few that changed
  std::string summary;               ///< the strategy's own account, which counts for nothing
  std::string candidate;             ///< a search's name for its edit
  std::optional<std::string> fault;  ///< why the strategy could not run at all
  double cost_usd = 0;
  std::optional<std::string> refusal;  ///< why part of its change could not be committed

  HELIX_FIELDS(ENVELOPE(attempt, commit, tree), files, summary, candidate, fault, refusal, ENVELOPE(cost_usd))
};

struct AttemptValidated {
  static constexpr std::string_view kType = "attempt.validated";
  int attempt = 0;
  int phase = 0;
  std::string strategy;
  bool accepted = false;
  bool judged = true;  ///< false if it was refused for a reason that says nothing of the strategy
  workspace::Validation validation;

  HELIX_FIELDS(ENVELOPE(attempt, phase, strategy, accepted, judged), validation)
};

struct AttemptRolledBack {
  static constexpr std::string_view kType = "attempt.rolled_back";
  int attempt = 0;
  int phase = 0;
  std::string strategy;
  std::string to;
  std::string reason;

  HELIX_FIELDS(ENVELOPE(attempt, phase, strategy, to), reason)
};

struct CheckpointAccepted {
  static constexpr std::string_view kType = "checkpoint.accepted";
  int attempt = 0;
  int phase = 0;
  std::string strategy;
  std::string commit;

  HELIX_FIELDS(ENVELOPE(attempt, phase, strategy, commit))
};

struct PhaseFailed {
  static constexpr std::string_view kType = "phase.failed";
  int phase = 0;
  std::string reason;

  HELIX_FIELDS(ENVELOPE(phase), reason)
};

/// No further phase is tried.
struct MissionStopped {
  static constexpr std::string_view kType = "mission.stopped";
  std::string reason;

  HELIX_FIELDS(reason)
};

struct MissionJudged {
  static constexpr std::string_view kType = "mission.judged";
  std::string verdict;
  workspace::Validation validation;  ///< of the whole change

  HELIX_FIELDS(ENVELOPE(verdict), validation)
};

struct MissionDelivered {
  static constexpr std::string_view kType = "mission.delivered";
  std::string branch;
  std::string commit;
  std::vector<workspace::FileChange> changes;

  HELIX_FIELDS(branch, ENVELOPE(commit), changes)
};

/// The change without the user's uncommitted work.
struct PublishPrepared {
  static constexpr std::string_view kType = "publish.prepared";
  std::string commit;
  workspace::Validation validation;  ///< of that commit

  HELIX_FIELDS(ENVELOPE(commit), validation)
};

/// The branch is pushed, and the pull request is about to be asked for.
struct PublishStarted {
  static constexpr std::string_view kType = "publish.started";
  Publication publication;

  HELIX_FIELDS(publication)
};

struct PublishEnded {
  static constexpr std::string_view kType = "publish.ended";
  std::optional<std::string> url;
  std::optional<std::string> problem;

  HELIX_FIELDS(url, problem)
};

}  // namespace helix
