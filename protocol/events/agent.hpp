#pragma once

/// The events of an agent's cycles and ticks.

#include "protocol/agent.hpp"
#include "protocol/event.hpp"
#include "protocol/model.hpp"

namespace helix {

struct MissingTool {
  std::string tool;
  std::string reason;

  void fields(auto&& f) {
    f("tool", tool);
    f("reason", reason);
  }
};

/// What the run has and lacks, found before it spends anything.
struct PreflightChecked {
  static constexpr std::string_view kType = "preflight.checked";
  std::vector<std::string> tools;
  std::vector<MissingTool> missing;

  void fields(auto&& f) {
    f("tools", tools);
    f("missing", missing);
  }
};

struct CycleStarted {
  static constexpr std::string_view kType = "cycle.started";
  std::string run_id;
  int cycle_number = 0;
  Budgets budget_snapshot;

  void fields(auto&& f) {
    f("run_id", run_id, kEnvelope);
    f("cycle_number", cycle_number, kEnvelope);
    f("budget_snapshot", budget_snapshot, kEnvelope);
  }
};

struct CycleEnded {
  static constexpr std::string_view kType = "cycle.ended";
  std::string run_id;
  int cycle_number = 0;
  std::int64_t tokens_used = 0;
  std::int64_t tool_calls_made = 0;
  std::string outcome;  ///< `slept`, `continue`, `completed`, `forced_sleep` or `stopped_mid_cycle`
  std::optional<std::string> reason;

  void fields(auto&& f) {
    f("run_id", run_id, kEnvelope);
    f("cycle_number", cycle_number, kEnvelope);
    f("tokens_used", tokens_used, kEnvelope);
    f("tool_calls_made", tool_calls_made, kEnvelope);
    f("outcome", outcome, kEnvelope);
    f("reason", reason, kEnvelope);
  }
};

struct ModelCalled {
  static constexpr std::string_view kType = "model.called";
  static constexpr bool kReadsBack = true;
  std::int64_t tick = 0;
  int attempt = 0;
  std::string model;
  std::optional<std::string> prefix;  ///< a digest of the system prompt and tools, when it is new

  void fields(auto&& f) {
    f("tick", tick, kEnvelope);
    f("attempt", attempt, kEnvelope);
    f("model", model, kEnvelope);
    f("prefix", prefix);
  }
};

/// Text that is new since the attempt's last delta.
struct ModelDelta {
  static constexpr std::string_view kType = "model.delta";
  std::int64_t tick = 0;
  int attempt = 0;
  std::string text;

  void fields(auto&& f) {
    f("tick", tick, kEnvelope);
    f("attempt", attempt, kEnvelope);
    f("text", text);
  }
};

struct ModelReasoned {
  static constexpr std::string_view kType = "model.reasoned";
  static constexpr bool kReadsBack = true;
  std::int64_t tick = 0;
  int attempt = 0;
  std::string text;
  std::vector<ToolCall> tool_calls;
  Json native;
  bool cut_short = false;
  Usage usage;
  double cost_usd = 0;

  void fields(auto&& f) {
    f("tick", tick, kEnvelope);
    f("attempt", attempt, kEnvelope);
    f("text", text);
    f("tool_calls", tool_calls);
    f("native", native);
    f("cut_short", cut_short, kEnvelope);
    f("usage", usage, kEnvelope);
    f("cost_usd", cost_usd, kEnvelope);
  }
};

struct ModelFailed {
  static constexpr std::string_view kType = "model.failed";
  std::int64_t tick = 0;
  int attempt = 0;
  std::string kind;
  std::string message;
  bool retryable = false;
  std::optional<Time> retry_at;

  void fields(auto&& f) {
    f("tick", tick, kEnvelope);
    f("attempt", attempt, kEnvelope);
    f("kind", kind, kEnvelope);
    f("message", message);
    f("retryable", retryable, kEnvelope);
    f("retry_at", retry_at, kEnvelope);
  }
};

/// The oldest messages after the goal give way to a summary.
struct ContextCompacted {
  static constexpr std::string_view kType = "context.compacted";
  std::size_t dropped_messages = 0;
  std::size_t max_text_bytes = 0;  ///< longer results and arguments that remain are clipped
  std::string summary;

  void fields(auto&& f) {
    f("dropped_messages", dropped_messages, kEnvelope);
    f("max_text_bytes", max_text_bytes, kEnvelope);
    f("summary", summary);
  }
};

/// A call, and what the gate decided.
struct ToolCalled {
  static constexpr std::string_view kType = "tool.called";
  static constexpr bool kReadsBack = true;
  std::int64_t tick = 0;
  int cycle_number = 0;
  std::string call_id;
  std::string tool_name;  ///< `unknown` if the model named no tool that exists
  Json args;
  Effect effect = Effect::read;
  Action action = Action::allow;
  std::string rule;
  std::optional<std::string> unchecked;  ///< why a part of the tool's schema could not be applied

  void fields(auto&& f) {
    f("tick", tick, kEnvelope);
    f("cycle_number", cycle_number, kEnvelope);
    f("call_id", call_id, kEnvelope);
    f("tool_name", tool_name, kEnvelope);
    f("args", args);
    f("effect", effect, kEnvelope);
    f("action", action, kEnvelope);
    f("rule", rule, kEnvelope);
    f("unchecked", unchecked);
  }
};

/// An irreversible or approved call is about to be made.
struct ToolStarted {
  static constexpr std::string_view kType = "tool.started";
  std::int64_t tick = 0;
  std::string call_id;

  void fields(auto&& f) {
    f("tick", tick, kEnvelope);
    f("call_id", call_id, kEnvelope);
  }
};

struct ResultSummary {
  bool ok = false;
  std::string preview;

  void fields(auto&& f) {
    f("ok", ok);
    f("preview", preview);
  }
};

struct ToolReturned {
  static constexpr std::string_view kType = "tool.returned";
  static constexpr bool kReadsBack = true;
  std::int64_t tick = 0;
  int cycle_number = 0;
  std::string call_id;
  std::string tool_name;
  bool ok = false;
  std::optional<int> error_code;
  ResultSummary result_summary;
  std::optional<std::string> result;  ///< what the model reads, when the preview is not all of it

  void fields(auto&& f) {
    f("tick", tick, kEnvelope);
    f("cycle_number", cycle_number, kEnvelope);
    f("call_id", call_id, kEnvelope);
    f("tool_name", tool_name, kEnvelope);
    f("ok", ok, kEnvelope);
    f("error_code", error_code, kEnvelope);
    f("result_summary", result_summary);
    f("result", result);
  }
};

struct MemoryWritten {
  static constexpr std::string_view kType = "memory.written";
  std::string memory_id;
  std::string space;
  std::string key;

  void fields(auto&& f) {
    f("memory_id", memory_id, kEnvelope);
    f("namespace", space);
    f("key", key);
  }
};

struct MessageSent {
  static constexpr std::string_view kType = "message.sent";
  std::string to_agent_id;
  std::string message_id;

  void fields(auto&& f) {
    f("to_agent_id", to_agent_id, kEnvelope);
    f("message_id", message_id, kEnvelope);
  }
};

struct MessageDelivered {
  static constexpr std::string_view kType = "message.delivered";
  std::string from_agent_id;
  std::string message_id;

  void fields(auto&& f) {
    f("from_agent_id", from_agent_id, kEnvelope);
    f("message_id", message_id, kEnvelope);
  }
};

struct PromptModified {
  static constexpr std::string_view kType = "prompt.modified";
  std::string diff;
  std::string reason;
  std::optional<std::string> approved_by;

  void fields(auto&& f) {
    f("diff", diff);
    f("reason", reason);
    f("approved_by", approved_by, kEnvelope);
  }
};

/// What the approver of a change said, which AEP's `prompt.modified` has no place for.
struct PromptChangeCommented {
  static constexpr std::string_view kType = "prompt.change_commented";
  std::string pending_change_id;
  std::string by;
  std::string comment;

  void fields(auto&& f) {
    f("pending_change_id", pending_change_id, kEnvelope);
    f("by", by, kEnvelope);
    f("comment", comment);
  }
};

struct PromptChangeQueued {
  static constexpr std::string_view kType = "prompt.change_queued";
  std::string pending_change_id;
  std::string diff;
  std::string reason;

  void fields(auto&& f) {
    f("pending_change_id", pending_change_id, kEnvelope);
    f("diff", diff);
    f("reason", reason);
  }
};

struct PromptChangeRejected {
  static constexpr std::string_view kType = "prompt.change_rejected";
  std::string pending_change_id;
  std::string reason;
  std::string rejected_by;
  std::optional<std::string> comment;

  void fields(auto&& f) {
    f("pending_change_id", pending_change_id, kEnvelope);
    f("reason", reason);
    f("rejected_by", rejected_by, kEnvelope);
    f("comment", comment);
  }
};

}  // namespace helix
