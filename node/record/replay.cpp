#include "node/record/replay.hpp"

namespace helix::node {
namespace {

Json message_json(const ChatMessage& message) {
  const std::string_view role = message.role == Role::user   ? "user"
                                : message.role == Role::tool ? "tool"
                                                             : "assistant";
  return json_object("role", role, "text", message.text, "tool_calls", message.tool_calls);
}

}  // namespace

Json Replay::Outcome::json() const {
  std::vector<Json> messages;
  std::ranges::transform(conversation, std::back_inserter(messages), message_json);
  return merged(to_json(run), json_object("run_id", run.id, "events", events, "erased", erased,
                                          "pending_holds", pending_holds, "conversation", messages));
}

void Replay::apply(const std::string& run_id, const storage::SealedEvent& sealed) {
  if (sealed.seq == 1) {
    close_fold();
    fold_ = Fold{RunLog(run_id)};
  }
  const Event event = sealed.event();
  ++fold_->events;
  fold_->erased = fold_->erased || sealed.erased;
  fold_->log.apply(event);
  const Run& run = fold_->log.record();
  if (run.is_live() && !fold_->erased && run.agent_id != kMissionAgent) fold_->agent.apply(event);
}

void Replay::close_fold() {
  if (!fold_) return;
  Outcome& outcome = outcomes_.emplace_back(Outcome{fold_->log.record(), fold_->events, fold_->erased});
  for (const auto& [id, hold] : fold_->log.pending_holds()) outcome.pending_holds.push_back(hold);
  if (!outcome.erased) outcome.conversation = fold_->agent.conversation.messages();
}

std::vector<Replay::Outcome> Replay::finish() && {
  close_fold();
  return std::move(outcomes_);
}

}  // namespace helix::node
