#pragma once

/// A mission's events, in the order in which they come. Records of the simulation and of validation travel
/// as JSON, since this layer knows neither.

#include "protocol/agent.hpp"
#include "protocol/event.hpp"
#include "protocol/mission.hpp"
#include "protocol/strategy.hpp"

namespace helix {

/// A strategy that cannot run here.
struct Unavailable {
  std::string strategy;
  std::string reason;

  void fields(auto&& f) {
    f("strategy", strategy);
    f("reason", reason);
  }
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
  /// For a check, `start` is the change, `earlier_goal` its commits' messages, and these are its files, each
  /// a `workspace::FileChange`.
  Json changes;

  void fields(auto&& f) {
    f("root", root);
    f("subfolder", subfolder);
    f("base", base, kEnvelope);
    f("base_branch", base_branch);
    f("origin", origin, kEnvelope);
    f("start", start, kEnvelope);
    f("remote_url", remote_url);
    f("earlier_goal", earlier_goal);
    f("earlier_tests", earlier_tests);
    f("mirror", mirror);
    f("changes", changes);
  }
};

/// In a cluster: whether the mission's work may leave the node that has the checkout, and what goes with it.
struct MissionHoused {
  static constexpr std::string_view kType = "mission.housed";
  std::string home;
  std::string tie;  ///< what keeps all of its work there; empty if nothing does
  bool setup_has_network = false;
  std::vector<std::string> protect;  ///< the user's patterns, as the home resolves their paths

  void fields(auto&& f) {
    f("home", home, kEnvelope);
    f("tie", tie);
    f("setup_has_network", setup_has_network, kEnvelope);
    f("protect", protect);
  }
};

/// In a cluster: the work waits for a node, or for a free slot.
struct MissionDelayed {
  static constexpr std::string_view kType = "mission.delayed";
  int attempt = 0;  ///< 0 for the mission's own work
  std::string reason;

  void fields(auto&& f) {
    f("attempt", attempt, kEnvelope);
    f("reason", reason);
  }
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

  void fields(auto&& f) {
    f("strategies", strategies);
    f("unavailable", unavailable);
    f("planner", planner);
    f("bidder", bidder);
    f("sandboxed", sandboxed, kEnvelope);
    f("value_usd", value_usd, kEnvelope);
    f("budget_usd", budget_usd, kEnvelope);
    f("max_attempts", max_attempts, kEnvelope);
    f("max_parallel", max_parallel, kEnvelope);
    f("seed", seed, kEnvelope);
  }
};

struct IssueRead {
  static constexpr std::string_view kType = "mission.issue";
  std::int64_t number = 0;
  std::string title;
  std::string text;  ///< with the comments

  void fields(auto&& f) {
    f("number", number, kEnvelope);
    f("title", title);
    f("text", text);
  }
};

struct MissionBaseline {
  static constexpr std::string_view kType = "mission.baseline";
  Json baseline;  ///< a `workspace::Baseline`
  Json targets;   ///< `workspace::Targets`: the user's, or else what fails

  void fields(auto&& f) {
    f("baseline", baseline);
    f("targets", targets);
  }
};

/// A plan that is not in force yet. It has no phases if a new one was asked for in vain.
struct PlanDrafted {
  static constexpr std::string_view kType = "plan.drafted";
  std::vector<Phase> phases;
  std::string model;    ///< empty if none was asked
  std::string problem;  ///< why the model gave no plan
  double cost_usd = 0;

  void fields(auto&& f) {
    f("phases", phases);
    f("model", model, kEnvelope);
    f("problem", problem);
    f("cost_usd", cost_usd, kEnvelope);
  }
};

/// These phases take the place of all that failed or have not begun.
struct MissionPlanned {
  static constexpr std::string_view kType = "mission.planned";
  std::vector<Phase> phases;

  void fields(auto&& f) { f("phases", phases); }
};

struct PhaseStarted {
  static constexpr std::string_view kType = "phase.started";
  int phase = 0;
  std::string goal;
  std::string base;
  Json targets;        ///< `workspace::Targets`
  std::string output;  ///< what the failing tests printed

  void fields(auto&& f) {
    f("phase", phase, kEnvelope);
    f("goal", goal);
    f("base", base, kEnvelope);
    f("targets", targets);
    f("output", output);
  }
};

struct BidsOpened {
  static constexpr std::string_view kType = "bids.opened";
  int phase = 0;
  std::vector<std::string> bidders;
  bool skipped = false;  ///< models were not asked, as their bids could not change the choice

  void fields(auto&& f) {
    f("phase", phase, kEnvelope);
    f("bidders", bidders, kEnvelope);
    f("skipped", skipped, kEnvelope);
  }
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

  void fields(auto&& f) {
    f("phase", phase, kEnvelope);
    f("strategy", strategy, kEnvelope);
    f("model", model, kEnvelope);
    f("summary", summary);
    f("files", files);
    f("confidence", confidence, kEnvelope);
    f("cost_usd", cost_usd, kEnvelope);
  }
};

struct BidsSimulated {
  static constexpr std::string_view kType = "bids.simulated";
  int phase = 0;
  std::size_t history = 0;  ///< how many past outcomes it learned from
  Json situation;           ///< a `sim::Situation`, with the seed
  Json decision;            ///< a `sim::Decision`
  Json duplicates;          ///< each a `sim::Duplicate`

  void fields(auto&& f) {
    f("phase", phase, kEnvelope);
    f("history", history, kEnvelope);
    f("situation", situation);
    f("decision", decision);
    f("duplicates", duplicates);
  }
};

struct StandbyPromoted {
  static constexpr std::string_view kType = "standby.promoted";
  int phase = 0;
  std::string strategy;
  std::string replaces;

  void fields(auto&& f) {
    f("phase", phase, kEnvelope);
    f("strategy", strategy, kEnvelope);
    f("replaces", replaces, kEnvelope);
  }
};

/// No standby is left that is worth trying. Strategies bid again, told what failed.
struct BidsReopened {
  static constexpr std::string_view kType = "bids.reopened";
  int phase = 0;
  int round = 0;

  void fields(auto&& f) {
    f("phase", phase, kEnvelope);
    f("round", round, kEnvelope);
  }
};

struct AttemptStarted {
  static constexpr std::string_view kType = "attempt.started";
  int attempt = 0;  ///< from 1, across all phases
  int phase = 0;
  std::string strategy;
  std::string base;
  std::string ref;  ///< what keeps its work in the mirror

  void fields(auto&& f) {
    f("attempt", attempt, kEnvelope);
    f("phase", phase, kEnvelope);
    f("strategy", strategy, kEnvelope);
    f("base", base, kEnvelope);
    f("ref", ref, kEnvelope);
  }
};

/// In a cluster: the attempt has a slot on a node.
struct AttemptPlaced {
  static constexpr std::string_view kType = "attempt.placed";
  int attempt = 0;
  std::string node;
  std::string tie;  ///< why it could only be the home; empty if it could be any

  void fields(auto&& f) {
    f("attempt", attempt, kEnvelope);
    f("node", node, kEnvelope);
    f("tie", tie);
  }
};

/// The attempt's node was lost, or cannot do its work. It is placed again.
struct AttemptDisplaced {
  static constexpr std::string_view kType = "attempt.displaced";
  int attempt = 0;
  std::string node;
  std::string reason;

  void fields(auto&& f) {
    f("attempt", attempt, kEnvelope);
    f("node", node, kEnvelope);
    f("reason", reason);
  }
};

/// A sub-run does the attempt's work.
struct AttemptDelegated {
  static constexpr std::string_view kType = "attempt.delegated";
  int attempt = 0;
  std::string child_run_id;

  void fields(auto&& f) {
    f("attempt", attempt, kEnvelope);
    f("child_run_id", child_run_id, kEnvelope);
  }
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

  void fields(auto&& f) {
    f("attempt", attempt, kEnvelope);
    f("commit", commit, kEnvelope);
    f("tree", tree, kEnvelope);
    f("files", files);
    f("summary", summary);
    f("candidate", candidate);
    f("fault", fault);
    f("refusal", refusal);
    f("cost_usd", cost_usd, kEnvelope);
  }
};

struct AttemptValidated {
  static constexpr std::string_view kType = "attempt.validated";
  int attempt = 0;
  int phase = 0;
  std::string strategy;
  bool accepted = false;
  bool judged = true;  ///< false if it was refused for a reason that says nothing of the strategy
  Json validation;     ///< a `workspace::Validation`

  void fields(auto&& f) {
    f("attempt", attempt, kEnvelope);
    f("phase", phase, kEnvelope);
    f("strategy", strategy, kEnvelope);
    f("accepted", accepted, kEnvelope);
    f("judged", judged, kEnvelope);
    f("validation", validation);
  }
};

struct AttemptRolledBack {
  static constexpr std::string_view kType = "attempt.rolled_back";
  int attempt = 0;
  int phase = 0;
  std::string strategy;
  std::string to;
  std::string reason;

  void fields(auto&& f) {
    f("attempt", attempt, kEnvelope);
    f("phase", phase, kEnvelope);
    f("strategy", strategy, kEnvelope);
    f("to", to, kEnvelope);
    f("reason", reason);
  }
};

struct CheckpointAccepted {
  static constexpr std::string_view kType = "checkpoint.accepted";
  int attempt = 0;
  int phase = 0;
  std::string strategy;
  std::string commit;

  void fields(auto&& f) {
    f("attempt", attempt, kEnvelope);
    f("phase", phase, kEnvelope);
    f("strategy", strategy, kEnvelope);
    f("commit", commit, kEnvelope);
  }
};

struct PhaseFailed {
  static constexpr std::string_view kType = "phase.failed";
  int phase = 0;
  std::string reason;

  void fields(auto&& f) {
    f("phase", phase, kEnvelope);
    f("reason", reason);
  }
};

/// No further phase is tried.
struct MissionStopped {
  static constexpr std::string_view kType = "mission.stopped";
  std::string reason;

  void fields(auto&& f) { f("reason", reason); }
};

struct MissionJudged {
  static constexpr std::string_view kType = "mission.judged";
  std::string verdict;
  Json validation;  ///< a `workspace::Validation` of the whole change

  void fields(auto&& f) {
    f("verdict", verdict, kEnvelope);
    f("validation", validation);
  }
};

struct MissionDelivered {
  static constexpr std::string_view kType = "mission.delivered";
  std::string branch;
  std::string commit;
  Json changes;  ///< each a `workspace::FileChange`

  void fields(auto&& f) {
    f("branch", branch);
    f("commit", commit, kEnvelope);
    f("changes", changes);
  }
};

/// The change without the user's uncommitted work.
struct PublishPrepared {
  static constexpr std::string_view kType = "publish.prepared";
  std::string commit;
  Json validation;  ///< a `workspace::Validation` of that commit

  void fields(auto&& f) {
    f("commit", commit, kEnvelope);
    f("validation", validation);
  }
};

/// The branch is pushed, and the pull request is about to be asked for.
struct PublishStarted {
  static constexpr std::string_view kType = "publish.started";
  Publication publication;

  void fields(auto&& f) { f("publication", publication); }
};

struct PublishEnded {
  static constexpr std::string_view kType = "publish.ended";
  std::optional<std::string> url;
  std::optional<std::string> problem;

  void fields(auto&& f) {
    f("url", url);
    f("problem", problem);
  }
};

}  // namespace helix
