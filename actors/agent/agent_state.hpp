#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "actors/agent/conversation.hpp"
#include "protocol/events/run.hpp"

namespace helix::actors {

/// Notices an agent that is getting nowhere.
class StuckGuard {
 public:
  /// What one tick came to. `fingerprint` stands for its calls and their results.
  enum class Outcome { failed, only_read, acted };
  void note(std::size_t fingerprint, Outcome outcome);

  /// Why the run should stop, if it should.
  const std::optional<std::string>& complaint() const { return complaint_; }

 private:
  std::map<std::size_t, int> failures_;  ///< since the last tick that did not fail
  int failed_ticks_ = 0;
  std::size_t last_read_ = 0;
  int same_reads_ = 0;
  std::optional<std::string> complaint_;
};

/// The `rule` of a call that was refused before it reached the policy, and so counts towards no limit.
inline constexpr std::string_view kRuleCeiling = "ceiling";
inline constexpr std::string_view kRuleCycleEnded = "cycle_ended";

/// The `kind` of a failed model call, beside those that providers cause.
inline constexpr std::string_view kInterrupted = "interrupted";
inline constexpr std::string_view kNativeRefused = "native_refused";

/// One call of the current tick.
struct OpenCall {
  enum class Stage { asked, gated, held, decided, started, returned };

  std::string id;
  ToolCall asked;
  Stage stage = Stage::asked;
  std::string tool_name;  ///< in full, from the gate on
  Json args;              ///< as they stand after any edit by a reviewer
  Effect effect = Effect::read;
  std::optional<HoldQueued> hold;
  std::optional<HoldDecided> decision;
  bool edited = false;
};

/// The fold of an agent's run.
struct AgentState {
  struct Cycle {
    int number = 0;
    bool open = false;
    Time started_at;  ///< moved on by each wait, so that only working time is counted
    std::int64_t tokens = 0;
    std::int64_t calls = 0;
  };

  /// The call that asks for the next reply.
  struct Asking {
    int attempts = 0;
    int failures = 0;  ///< the attempts that count towards giving up
    bool in_flight = false;
    std::optional<ModelFailed> failure;  ///< of the last attempt, until it has been dealt with
  };

  /// How the model has ended the cycle.
  struct Ending {
    std::string tool;
    Json args;
    Time at;
  };

  Conversation conversation;
  bool preflight_done = false;
  Cycle cycle;
  std::int64_t tick = 0;  ///< how many replies there have been
  Asking asking;
  std::string prefix;
  /// The size of the last prompt, as the provider counted it and as the conversation did.
  std::int64_t counted_tokens = 0;
  std::size_t counted_bytes = 0;
  std::string counted_prefix;
  bool has_dispute = false;                   ///< whether a provider has claimed more than a call was charged
  std::optional<std::size_t> overflow_bytes;  ///< the smallest conversation that the provider has refused

  std::string reply_text;
  std::vector<OpenCall> calls;
  std::size_t calls_returned = 0;
  std::int64_t calls_before_tick = 0;
  std::optional<Ending> ending;
  StuckGuard guard;

  std::set<std::string> awaited_children;
  std::vector<std::string> artifact_ids;
  /// What the model will be told before its next reply.
  std::vector<std::string> said;
  std::vector<std::string> news;
  std::set<std::string> unannounced_messages;

  void apply(const Event& event);

  /// The first call that has no result; null between ticks.
  const OpenCall* next_call() const {
    return calls_returned < calls.size() ? &calls[calls_returned] : nullptr;
  }
  bool has_news() const { return !said.empty() || !news.empty() || !unannounced_messages.empty(); }

 private:
  bool apply_model(const Event& event);
  bool apply_call(const Event& event);
  void apply_outside(const Event& event);
  void take_reply(ModelReasoned reply, Time time);
  void take_result(ToolReturned result, const Event& event);
  void take_fork(const RunForked& fork, Time time);
  void tell_news();
  OpenCall& call_named(std::string_view id);

  std::size_t tick_fingerprint_ = 0;
  StuckGuard::Outcome tick_outcome_ = StuckGuard::Outcome::failed;
  std::set<std::string> read_messages_;  ///< those that were read before their arrival was announced
  Time waiting_since_;
};

}  // namespace helix::actors
