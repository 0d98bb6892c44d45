#pragma once

/// What an executor can be asked to do. Jobs and replies are plain records, and each job is safe to repeat.
/// A job has its `kName`, and is written as JSON, only between nodes.

#include <boost/mp11/algorithm.hpp>

#include "protocol/events/mission.hpp"

namespace helix::actors {

/// How the tests do at a mission's home. Another node may work for it only if they do the same there.
struct BaselineDigest {
  std::string commit;
  std::string digest;
  std::string summary;

  HELIX_FIELDS(commit, digest, summary)
};

/// All that an executor needs to know of a mission. It comes with every job, so a restart loses nothing.
struct MissionContext {
  std::string run_id;
  MissionInputs inputs;
  Grants grants;
  std::string origin;  ///< where `.helix.toml` is read, and `setup` runs
  std::string root;    ///< empty until the survey, as are the next three and `origin`
  std::string subfolder;
  std::string base;
  std::string mirror;  ///< its name

  // Only in a cluster.
  std::optional<MissionTies> ties;
  std::optional<BaselineDigest> home_baseline;
  bool away = false;  ///< the executor is not on the home, and must not look for the checkout

  HELIX_FIELDS(run_id, inputs, grants, origin, root, subfolder, base, mirror, RENAMED("housed", ties),
               RENAMED("yardstick", home_baseline), away)
};

/// One attempt's place of work.
struct Assignment {
  std::string base;
  std::string ref;  ///< the name under which its work is kept
  Grants grants;    ///< the strategy's own

  HELIX_FIELDS(base, ref, grants)
};

/// Copies the start to the mirror, unless `earlier` says where an earlier run left off.
struct SurveyJob {
  static constexpr std::string_view kName = "survey";
  using Reply = MissionSurveyed;
  std::optional<MissionSurveyed> earlier;

  HELIX_FIELDS(earlier)
};

/// Finds what ties a mission to its home.
struct FindTiesJob {
  static constexpr std::string_view kName = "house";
  using Reply = MissionTies;

  void fields(auto&& /*f*/) {}
};

/// Does nothing. In a cluster, its reply says that the attempt has a node.
struct ReadyJob {
  static constexpr std::string_view kName = "ready";
  using Reply = bool;
  Grants grants;  ///< the strategy's own

  HELIX_FIELDS(grants)
};

/// Finds the commands that the sandbox cannot start. Throws if there is no sandbox.
struct PreflightJob {
  static constexpr std::string_view kName = "preflight";
  using Reply = std::vector<Unavailable>;
  std::vector<NamedStrategy> strategies;

  HELIX_FIELDS(strategies)
};

struct Measured {
  workspace::Baseline baseline;
  workspace::Targets targets;

  HELIX_FIELDS(baseline, targets)
};

/// Runs the tests of a commit, and works out the targets. See `workspace::TargetRequest`.
struct BaselineJob {
  static constexpr std::string_view kName = "baseline";
  using Reply = Measured;
  std::string commit;
  std::vector<std::string> must_pass;
  std::vector<std::string> checks;
  std::optional<std::vector<std::string>> planned;

  HELIX_FIELDS(commit, must_pass, checks, planned)
};

struct Excerpts {
  std::string guide;   ///< the repository's instructions for agents
  std::string source;  ///< its files' names, and the passages likeliest to matter

  HELIX_FIELDS(guide, source)
};

struct ExcerptJob {
  static constexpr std::string_view kName = "excerpt";
  using Reply = Excerpts;
  std::string commit;
  std::string hints;  ///< the goal, and what the tests printed

  HELIX_FIELDS(commit, hints)
};

struct SearchBidJob {
  static constexpr std::string_view kName = "search_bid";
  using Reply = sim::Bid;
  SearchKind kind = SearchKind::revert;
  std::string commit;
  workspace::Targets targets;

  HELIX_FIELDS(kind, commit, targets)
};

/// Makes one commit of what has been done in an assignment.
struct CollectJob {
  static constexpr std::string_view kName = "collect";
  using Reply = AttemptExecuted;
  Assignment assignment;
  std::string message;

  HELIX_FIELDS(assignment, message)
};

struct SearchJob : CollectJob {
  static constexpr std::string_view kName = "search";
  using Reply = AttemptExecuted;
  SearchKind kind = SearchKind::revert;
  workspace::Targets targets;
  std::vector<std::string> refused;
  std::int64_t limit_ms = 0;

  HELIX_FIELDS(INHERITED(CollectJob), kind, targets, refused, limit_ms)
};

struct CommandJob : CollectJob {
  static constexpr std::string_view kName = "command";
  using Reply = AttemptExecuted;
  StrategySpec strategy;
  std::string prompt;
  double budget_usd = 0;
  std::int64_t limit_ms = 0;

  HELIX_FIELDS(INHERITED(CollectJob), strategy, prompt, budget_usd, limit_ms)
};

struct ToolReply {
  std::string text;
  bool is_error = false;

  HELIX_FIELDS(text, is_error)
};

/// A model's call. What it changes is kept at once; a call that is repeated is first undone.
struct ToolJob {
  static constexpr std::string_view kName = "tool";
  using Reply = ToolReply;
  Assignment assignment;
  std::string call_id;
  std::string tool;
  Json args;
  bool writes = false;

  HELIX_FIELDS(assignment, call_id, tool, args, writes)
};

struct ValidateJob {
  static constexpr std::string_view kName = "validate";
  using Reply = workspace::Validation;
  std::string base;
  std::string candidate;
  workspace::Targets targets;
  workspace::Inquiry inquiry;

  HELIX_FIELDS(base, candidate, targets, inquiry)
};

/// Validates a whole change, against targets that are asked for on its base.
struct JudgeJob {
  static constexpr std::string_view kName = "judge";
  using Reply = workspace::Validation;
  BaselineJob base;
  std::string candidate;
  workspace::Inquiry inquiry;

  HELIX_FIELDS(base, candidate, inquiry)
};

/// Creates the result branch in the user's repository.
struct DeliverJob {
  static constexpr std::string_view kName = "deliver";
  using Reply = std::vector<workspace::FileChange>;
  std::string commit;
  std::string branch;

  HELIX_FIELDS(commit, branch)
};

/// Puts the change from the context's origin to `commit` on another commit. Throws if they conflict.
struct ReplayJob {
  static constexpr std::string_view kName = "replay";
  using Reply = std::string;
  std::string commit;
  std::string onto;
  std::string message;

  HELIX_FIELDS(commit, onto, message)
};

struct PushJob {
  static constexpr std::string_view kName = "push";
  using Reply = bool;
  std::string commit;
  std::string branch;

  HELIX_FIELDS(commit, branch)
};

/// A change that the mirror keeps.
struct KeptChange {
  std::string from;
  std::string to;
  std::string ref;  ///< names its end when `to` is empty

  HELIX_FIELDS(from, to, ref)
};

/// The patch comes in base64, as it need not be UTF-8.
struct DiffJob : KeptChange {
  static constexpr std::string_view kName = "diff";
  using Reply = std::string;
};

struct ApplyJob : KeptChange {
  static constexpr std::string_view kName = "apply";
  using Reply = workspace::Applied;
};

using Job = std::variant<SurveyJob, FindTiesJob, ReadyJob, PreflightJob, BaselineJob, ExcerptJob,
                         SearchBidJob, CollectJob, SearchJob, CommandJob, ToolJob, ValidateJob, JudgeJob,
                         DeliverJob, ReplayJob, PushJob, DiffJob, ApplyJob>;

template <class Kind>
using ReplyOf = typename Kind::Reply;
/// The reply to a job holds that job's `Reply`.
using JobReply = boost::mp11::mp_unique<boost::mp11::mp_transform<ReplyOf, Job>>;

/// Commits, by the names of `Mirror::keep`.
using Refs = std::map<std::string, std::string>;

/// A job as an executor gets it.
struct JobRequest {
  MissionContext context;
  Job job;
  /// In a cluster only the leader moves refs. The executor reads these in place of its mirror's, and answers
  /// with those that it would have moved.
  std::optional<Refs> refs;
};

struct JobResult {
  JobReply reply;
  Refs to_keep;
};

/// The names under which the mirror keeps a mission's commits.
inline std::string attempt_ref(const std::string& run_id, int attempt) {
  return fmt::format("{}/attempt-{}", run_id, attempt);
}

}  // namespace helix::actors
