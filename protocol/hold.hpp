#pragma once

#include "protocol/base/fields.hpp"
#include "protocol/policy.hpp"

namespace helix {

/// The reason of a hold on an irreversible call that started and gave no result.
inline constexpr std::string_view kOutcomeUnknown = "outcome_unknown";

enum class HoldState { pending, approved, rejected, expired };
constexpr auto enum_names(HoldState) { return names("pending", "approved", "rejected", "expired"); }

/// `expire` is the runtime's own: the hold's time ran out, or its run ended.
enum class Decision { approve, reject, mark_done, expire };
constexpr auto enum_names(Decision) { return names("approve", "reject", "mark_done", "expire"); }

/// One call, with its exact arguments, put before one reviewer. Also the event that announces it.
struct HoldQueued {
  static constexpr std::string_view kType = "hold.queued";
  std::string hold_id;
  std::string call_id;
  std::string tool_name;
  Json args = Json::empty_object();
  std::string reviewer{kOwner};
  std::string reason;
  std::string note;  ///< what the agent said as it asked
  std::optional<Time> expires_at;
  std::int64_t tick = 0;
  Json resume;                            ///< what the tool needs to carry on a call that it suspended
  std::optional<std::string> rewound_by;  ///< why the call may have been made, though the journal shows none
  Json schema;                            ///< that edited arguments must fit; null for a tool of Helix's own

  HELIX_FIELDS(ENVELOPE(hold_id, call_id, tool_name), args, ENVELOPE(reviewer), reason, note,
               ENVELOPE(expires_at, tick), resume, ENVELOPE(rewound_by), schema)
};

struct HoldDecided {
  static constexpr std::string_view kType = "hold.decided";
  std::string hold_id;
  std::string call_id;
  std::string tool_name;
  Json args;  ///< as approved, which may differ from those asked for
  std::string reviewer;
  std::string reason;
  Decision decision = Decision::reject;
  std::optional<std::string> decided_by;
  std::optional<std::string> comment;
  std::int64_t waited_ms = 0;
  std::int64_t tick = 0;

  HELIX_FIELDS(ENVELOPE(hold_id, call_id, tool_name), args, ENVELOPE(reviewer), reason,
               ENVELOPE(decision, decided_by), comment, ENVELOPE(waited_ms, tick))
};

/// How telling a hold's reviewer ended.
struct HoldNotified {
  static constexpr std::string_view kType = "hold.notified";
  std::string hold_id;
  std::string reviewer;
  bool delivered = false;
  int attempts = 0;
  std::optional<std::string> problem;

  HELIX_FIELDS(ENVELOPE(hold_id, reviewer, delivered, attempts), problem)
};

struct Hold : HoldQueued {
  std::string id;
  std::string run_id;
  std::string agent_id;
  HoldState state = HoldState::pending;
  Time created_at;
  std::optional<Decision> decision;
  std::optional<std::string> decided_by;
  std::optional<Time> decided_at;
  std::optional<std::string> comment;
  bool notified = false;

  HELIX_FIELDS(id, run_id, agent_id, state, INHERITED(HoldQueued), created_at, decision, decided_by,
               decided_at, notified, comment)
};

/// What a reviewer is told of a hold that has `rewound_by`.
inline std::string rewind_warning(std::string_view cause) {
  return fmt::format("The journal was wound back by {}, so this call may have been made already.", cause);
}

/// A reviewer's answer: the parameters of `hold.decide`.
struct HoldAnswer {
  std::string hold_id;
  Decision decision = Decision::reject;
  Json args;  ///< replaces the call's arguments when it is not null
  std::optional<std::string> comment;
  bool release = false;  ///< of a run that was wound back: policy alone decides its later calls

  HELIX_FIELDS(REQUIRED(hold_id, decision), args, comment, release)
};

}  // namespace helix
