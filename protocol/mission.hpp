#pragma once

/// What a mission is asked, how its work is divided, and what it answers.

#include "protocol/findings.hpp"

namespace helix {

/// The goal of a mission that was given none. It needs no plan.
inline constexpr std::string_view kFailingTestsGoal = "Make the failing tests pass";

/// The goal of a check that was given none.
inline constexpr std::string_view kCheckGoal = "Check a change";

/// The tool names of a mission's holds.
inline constexpr std::string_view kPlanTool = "helix.plan";
inline constexpr std::string_view kPublishTool = "helix.publish";

/// The verdicts that accept a change, best first.
enum class Requirement { verified, tested, unverified };
constexpr auto enum_names(Requirement) { return names("verified", "tested", "unverified"); }

/// Whether a verdict is the required one, or better.
bool meets(std::string_view verdict, Requirement least);

/// A change that exists already. With neither field, it is what the checkout shows.
struct ExistingChange {
  std::optional<std::string> head;
  std::optional<std::string> patch;  ///< the absolute path of a diff to put on the base

  HELIX_FIELDS(head, patch)
};

/// The `inputs` of a run of `agt_mission`: the options of `helix mission` and `helix check`.
struct MissionInputs {
  std::string repo;  ///< an absolute path, at or below a checkout's root
  std::optional<std::int64_t> issue;
  std::string test;
  std::vector<std::string> must_pass;
  std::vector<std::string> checks;
  std::vector<std::string> protect;
  std::optional<std::string> base;
  std::optional<std::string> from;
  std::optional<double> budget_usd;
  std::optional<std::string> deadline;
  bool plan = false;
  bool publish = false;
  bool no_sandbox = false;
  Requirement require = Requirement::tested;
  /// Makes the run a check: it judges this change, and makes none.
  std::optional<ExistingChange> change;
  /// The caller's toolchain variables. When there are none, the server's own apply.
  std::map<std::string, std::string> env;
  /// In a cluster, the mission's home: the node whose disk `repo` is on. Admission fills it in.
  std::optional<std::string> node;
  /// It fills this in too, so that another node can tell whether it sees the very same folder.
  std::optional<std::string> folder_id;
  /// And this: the `TopKey` that started the mission, which decides its grants.
  std::optional<std::string> key;

  HELIX_FIELDS(REQUIRED(repo), issue, test, must_pass, RENAMED("check", checks), protect, base, from,
               budget_usd, deadline, plan, publish, no_sandbox, require, change, env, node, folder_id, key)
  void validate() const;
};

/// One step of a plan, which is validated and kept by itself.
struct Phase {
  int number = 0;  ///< from 1; a new plan carries on from the last one's numbers
  std::string goal;
  /// Absent when nobody chose: the targets are then the tests that fail before it.
  std::optional<std::vector<std::string>> must_pass;
  std::vector<int> depends_on;  ///< earlier phases, without which it is not tried

  HELIX_FIELDS(number, REQUIRED(goal), must_pass, depends_on)
};

inline constexpr std::size_t kMaxPhases = 8;

/// The arguments of `submit_plan`, and of a plan's hold. Dependencies are positions in it, from 1.
struct Plan {
  std::vector<Phase> phases;

  HELIX_FIELDS(REQUIRED(phases))
  void validate() const;
};

/// The arguments of a hold on publishing. A reviewer may change the title, the body and the base.
struct Publication {
  std::string remote;
  std::string branch;
  std::string commit;
  std::string base;  ///< empty for the repository's default branch
  std::string title;
  std::string body;

  HELIX_FIELDS(remote, branch, commit, REQUIRED(base, title, body))
};

struct AttemptSummary {
  int attempt = 0;
  int phase = 0;
  std::string strategy;
  bool accepted = false;
  std::string reason;
  double cost_usd = 0;
  std::string base;
  std::string ref;  ///< what keeps its work in the mirror

  HELIX_FIELDS(attempt, phase, strategy, accepted, reason, cost_usd, base, ref)
};

/// The `result` of a mission's run, however it ended.
struct MissionResult {
  std::string run_id;
  std::string verdict = "failed";
  std::optional<std::string> proof;
  std::optional<UnverifiedKind> kind;
  std::vector<Doubt> doubts;
  std::vector<Expectation> expectations;  ///< these three are as in `workspace::Validation`
  std::vector<LineRange> unexecuted;
  std::vector<LineRange> unneeded;
  std::string summary;  ///< why, in one line
  std::string repo;     ///< the checkout's root
  std::optional<std::string> branch;
  std::string base;                   ///< a commit of the user's
  std::string base_branch;            ///< empty if the base is on none
  std::string origin;                 ///< `base`, or the commit on it that holds the uncommitted work
  std::optional<std::string> commit;  ///< the last checkpoint; the change is from `origin` to this
  std::vector<std::string> fixed_tests;
  double cost_usd = 0;
  double bidding_cost_usd = 0;
  std::vector<AttemptSummary> attempts;
  std::optional<std::string> report_artifact_id;
  std::optional<std::string> pull_request_url;
  std::optional<std::string> not_published;  ///< why, when publishing was asked for

  HELIX_FIELDS(run_id, verdict, proof, kind, doubts, expectations, unexecuted, unneeded, summary, repo,
               branch, base, base_branch, origin, commit, fixed_tests, cost_usd, bidding_cost_usd, attempts,
               report_artifact_id, pull_request_url, not_published)
};

}  // namespace helix
