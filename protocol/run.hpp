#pragma once

#include "protocol/base/fields.hpp"

namespace helix {

enum class RunState { running, sleeping, complete, cancelled, error };
constexpr auto enum_names(RunState) { return names("running", "sleeping", "complete", "cancelled", "error"); }

/// What a sleeping run waits for.
enum class Wait { timer, hold, pause, subagents, provider, budget };
constexpr auto enum_names(Wait) { return names("timer", "hold", "pause", "subagents", "provider", "budget"); }

struct Run {
  std::string id;
  std::string agent_id;
  std::string goal;
  RunState state = RunState::running;
  Time started_at;
  int cycle_count = 0;
  Json result;
  std::optional<Time> ended_at;
  std::vector<std::string> subject_ids;
  Json metadata = Json::empty_object();  ///< `run.create`'s inputs
  std::string root_agent_id;
  std::vector<std::string> ancestor_run_ids;  ///< the top run first, the parent last
  std::optional<Wait> waiting_on;
  std::optional<Time> wake_at;  ///< when a sleep ends
  std::optional<Time> due_at;   ///< when the run must next be looked at: a wake, an expiry or its deadline
  double cost_usd = 0;          ///< its own spending, without its descendants'
  /// Subjects whose records the run has seen without being tagged with them.
  std::vector<std::string> touched_subject_ids;
  std::optional<std::string> forked_from;  ///< the run of which its top run is a fork

  bool is_live() const { return state == RunState::running || state == RunState::sleeping; }
  bool waits_for_person() const { return waiting_on == Wait::hold || waiting_on == Wait::pause; }
  const std::string& top_run_id() const { return ancestor_run_ids.empty() ? id : ancestor_run_ids.front(); }

  bool operator==(const Run&) const = default;
  HELIX_FIELDS(id, agent_id, goal, state, started_at, cycle_count, result, ended_at, subject_ids, metadata,
               root_agent_id, ancestor_run_ids, waiting_on, wake_at, due_at, cost_usd, touched_subject_ids,
               forked_from)
};

/// What a run and its descendants have used. Money is kept on the top run's account.
struct Account {
  std::string id;  ///< the run's
  double limit_usd = 0;
  double spent_usd = 0;
  double reserved_usd = 0;
  int descendants = 0;
  /// What providers have claimed beyond their calls' reservations. It is not counted as spent, but may have
  /// been, so it cannot be spent again.
  double disputed_usd = 0;

  double available_usd() const { return limit_usd - spent_usd - disputed_usd - reserved_usd; }

  HELIX_FIELDS(id, limit_usd, spent_usd, reserved_usd, descendants, disputed_usd)
};

/// A durable nudge from a tree to one of its runs. It is kept until the run has acted on it.
struct Signal {
  enum class Kind {
    cancel,
    pause,
    resume,
    redefine,
    message,
    child_ended,
    descendant_waits,
    rewound,
    take_up
  };

  std::string id;
  std::string run_id;
  Kind kind = Kind::cancel;
  std::string detail;  ///< a reason, who asked, or the id of the message or the child run

  HELIX_FIELDS(id, run_id, kind, detail)
};
constexpr auto enum_names(Signal::Kind) {
  return names("cancel", "pause", "resume", "redefine", "message", "child_ended", "descendant_waits",
               "rewound", "take_up");
}

}  // namespace helix
