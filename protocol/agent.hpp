#pragma once

#include "protocol/base/fields.hpp"
#include "protocol/policy.hpp"

namespace helix {

/// The built-in agent whose runs are coding missions.
inline constexpr std::string_view kMissionAgent = "agt_mission";

enum class PromptPolicy { automatic, approval_required, locked };
constexpr auto enum_names(PromptPolicy) { return names("auto", "approval_required", "locked"); }

struct Constitution {
  std::string immutable_directives;
  std::string mutable_prompt;
  PromptPolicy mutable_prompt_policy = PromptPolicy::automatic;

  bool operator==(const Constitution&) const = default;
  HELIX_FIELDS(immutable_directives, mutable_prompt, mutable_prompt_policy)
};

/// Hard limits on one run.
struct Ceilings {
  int max_cycles = 100;
  int max_subagents = 8;  ///< descendants at any depth
  int max_tool_calls_per_cycle = 200;
  int max_wall_seconds = 7 * 24 * 3600;

  bool operator==(const Ceilings&) const = default;
  HELIX_FIELDS(max_cycles, max_subagents, max_tool_calls_per_cycle, max_wall_seconds)
  void validate() const;
  /// Says which ceiling, if any, is above its counterpart in `limit`.
  std::optional<std::string> first_above(const Ceilings& limit) const;
};

/// Soft limits: a cycle that has reached one ends after its tick.
struct Budgets {
  std::int64_t tokens_per_cycle = 2'000'000;
  std::int64_t tool_calls_per_cycle = 100;
  std::int64_t seconds_per_cycle = 3600;

  bool operator==(const Budgets&) const = default;
  HELIX_FIELDS(tokens_per_cycle, tool_calls_per_cycle, seconds_per_cycle)
  void validate() const;
};

struct Runner {
  std::optional<std::string> provider_id;  ///< the default provider when absent
  std::optional<std::string> model;        ///< the provider's own when absent

  bool operator==(const Runner&) const = default;
  HELIX_FIELDS(provider_id, model)
};

/// An MCP server attached over AEP, without its credentials.
struct AttachedServer {
  std::string url;
  std::string name;
  bool enabled = true;

  bool operator==(const AttachedServer&) const = default;
  HELIX_FIELDS(REQUIRED(url), name, enabled)
};

/// The `<slug>` in `mcp.<slug>.<tool>` for an attached server of this name.
std::string server_slug(std::string_view name);

struct ServerAuth {
  std::optional<std::string> bearer;
  std::map<std::string, std::string> headers;
  std::optional<std::string> url;  ///< the whole of a URL that the definition shows masked

  HELIX_FIELDS(bearer, headers, url)
};

enum class Lifecycle { active, sleeping, complete, cancelled, error, archived };
constexpr auto enum_names(Lifecycle) {
  return names("active", "sleeping", "complete", "cancelled", "error", "archived");
}

/// What a run needs to know of its agent. `run.started` records it.
struct Definition {
  std::string name;
  Constitution constitution;
  std::vector<std::string> toolset;
  Ceilings ceilings;
  Budgets budgets;
  std::optional<Runner> runner;
  std::vector<AttachedServer> external_mcp_servers;
  std::optional<std::string> parent_agent_id;
  Json metadata = Json::empty_object();

  HELIX_FIELDS(REQUIRED(name, constitution, toolset, ceilings, budgets), runner, external_mcp_servers,
               parent_agent_id, metadata)
};

/// What Helix reads from an agent's `metadata.helix`.
struct AgentOptions {
  std::vector<PolicyRule> policy;    ///< can tighten the configuration's policy, never loosen it
  std::optional<double> budget_usd;  ///< for each run, with its descendants
  bool share_memory = false;         ///< what a run leaves about its subjects is for every run of the tree

  HELIX_FIELDS(share_memory, policy, budget_usd)
  static AgentOptions of(const Definition& definition);
};

/// Times of a schedule at which no run was started. Also the event that records them.
struct ScheduleSkipped {
  static constexpr std::string_view kType = "schedule.skipped";
  Time first;
  Time last;
  std::size_t count = 0;
  std::string reason;  ///< `missed` or `still_running`

  HELIX_FIELDS(ENVELOPE(first, last, count, reason))
};

struct Agent : Definition {
  std::string id;
  std::string root_agent_id;
  Lifecycle lifecycle_state = Lifecycle::active;
  Time created_at;
  Time updated_at;
  std::optional<Time> next_wake_at;
  std::vector<std::string> subject_ids;
  /// Set for an agent that the configuration defines, which is read-only over AEP.
  std::optional<std::string> source_sha256;
  std::int64_t running_runs = 0;
  std::int64_t sleeping_runs = 0;
  /// The `TopKey` that made its tree, whose limits bind it. None if the operator did.
  std::optional<std::string> created_by_key;
  std::optional<ScheduleSkipped> last_skipped;

  bool has_live_runs() const { return running_runs + sleeping_runs > 0; }
  bool is_retired() const {
    return lifecycle_state == Lifecycle::cancelled || lifecycle_state == Lifecycle::archived;
  }

  HELIX_FIELDS(id, INHERITED(Definition), root_agent_id, lifecycle_state, created_at, updated_at,
               next_wake_at, subject_ids, source_sha256, running_runs, sleeping_runs, created_by_key,
               last_skipped)
};

/// The credentials of an agent's attached servers: a map from server name to `ServerAuth`, encrypted.
struct AgentCredentials {
  std::string id;  ///< the agent's
  std::string sealed;

  HELIX_FIELDS(id, sealed)
};

struct PromptHistoryEntry {
  std::string id;
  std::string agent_id;
  std::string diff;
  std::string reason;
  Time applied_at;
  std::optional<std::string> approved_by;
  std::vector<std::string> subject_ids;

  HELIX_FIELDS(id, agent_id, diff, reason, applied_at, approved_by, subject_ids)
};

/// An edit to a prompt that waits, or waited, for approval.
struct PromptChange {
  std::string id;
  std::string agent_id;
  std::string run_id;
  std::string content;
  std::string diff;
  std::string reason;
  bool pending = true;
  std::vector<std::string> subject_ids;

  HELIX_FIELDS(id, agent_id, run_id, content, diff, reason, pending, subject_ids)
};

}  // namespace helix
