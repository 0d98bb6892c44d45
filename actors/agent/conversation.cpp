#include "actors/agent/conversation.hpp"

#include "protocol/base/text.hpp"

namespace helix::actors {
namespace {

constexpr std::size_t kShortestClipBytes = 200;

std::size_t size_of(const ChatMessage& message) {
  constexpr std::size_t kFramingBytes = 60;
  // The native form repeats the text and the calls.
  std::size_t size = message.text.size();
  for (const ToolCall& call : message.tool_calls)
    size += kFramingBytes + call.name.size() + call.arguments.text().size();
  return kFramingBytes + std::max(size, message.native.text().size());
}

std::string digest_of(const ChatMessage& message) {
  if (message.role == Role::user) return fmt::format("told: {}\n", one_line(message.text, 400));
  if (message.role == Role::tool)
    return fmt::format("  {}: {}\n", message.is_error ? "failed" : "result", one_line(message.text, 100));
  std::string lines =
      trim(message.text).empty() ? "" : fmt::format("you said: {}\n", one_line(message.text, 400));
  for (const ToolCall& call : message.tool_calls)
    lines += fmt::format("you called {} {}\n", call.name, one_line(call.arguments.text(), 160));
  return lines;
}

}  // namespace

bool Conversation::came_from_outside(std::string_view text) const {
  const auto has_text = [&](const std::string& whole) { return whole.find(text) != std::string::npos; };
  std::span<const ToolCall> unanswered;
  for (const ChatMessage& message : messages_) {
    if (message.role == Role::assistant) unanswered = message.tool_calls;
    if (message.role != Role::tool || unanswered.empty()) continue;
    std::string_view tool = unanswered.front().name;
    if (tool.starts_with("helix.")) tool.remove_prefix(tool.find('.') + 1);
    unanswered = unanswered.subspan(1);
    if ((tool == "fetch_url" || tool == "web_search") && !message.is_error && has_text(message.text))
      return true;
  }
  return std::ranges::any_of(instructions_, has_text);
}

void Conversation::add(ChatMessage message) {
  bytes_ += size_of(message);
  messages_.push_back(std::move(message));
}

void Conversation::add_instruction(std::string text) {
  instructions_.push_back(text);
  add({Role::user, std::move(text)});
}

void Conversation::drop_native() {
  bytes_ = 0;
  for (ChatMessage& message : messages_) {
    message.native = {};
    bytes_ += size_of(message);
  }
}

std::optional<ContextCompacted> Conversation::plan_compaction(std::size_t target_bytes) const {
  // Whole ticks are kept, so that calls stay with their results; the newest is kept whatever its size.
  const std::size_t keep_bytes = target_bytes / 2;
  std::size_t cut = messages_.size();
  std::size_t kept = 0;
  bool has_reply = false;
  for (std::size_t at = messages_.size(), size = 0; at-- > first_tick();) {
    size += size_of(messages_[at]);
    if (messages_[at].role == Role::tool) continue;
    if (has_reply && size > keep_bytes) break;
    has_reply = has_reply || messages_[at].role == Role::assistant;
    cut = at;
    kept = size;
  }
  ContextCompacted compaction{.dropped_messages = cut - first_tick()};
  std::string progress = progress_;
  for (std::size_t at = first_tick(); at < cut; ++at) progress += digest_of(messages_[at]);
  compaction.summary = clip_middle(progress, std::max(target_bytes / 3, kShortestClipBytes));
  if (kept > keep_bytes) {
    std::size_t texts = 0;
    for (std::size_t at = cut; at < messages_.size(); ++at) texts += 1 + messages_[at].tool_calls.size();
    compaction.max_text_bytes = std::max(keep_bytes / texts, kShortestClipBytes);
  }
  Conversation after = *this;
  after.compact(compaction);
  return after.bytes() < bytes() ? std::optional(compaction) : std::nullopt;
}

void Conversation::compact(const ContextCompacted& compaction) {
  if (messages_.size() < first_tick() || compaction.dropped_messages > messages_.size() - first_tick())
    fail(ErrorKind::internal, "a compaction drops more messages than there are");
  const auto first = messages_.begin() + static_cast<std::ptrdiff_t>(first_tick());
  messages_.erase(messages_.begin() + 1, first + static_cast<std::ptrdiff_t>(compaction.dropped_messages));
  const std::size_t most = compaction.max_text_bytes;
  for (ChatMessage& message : messages_) {
    if (most == 0 || message.role == Role::user) continue;
    message.text = clip_middle(message.text, most);
    for (ToolCall& call : message.tool_calls) {
      if (call.arguments.text().size() > most)
        call.arguments = json_object("shortened", clip_middle(call.arguments.text(), most));
    }
  }
  progress_ = compaction.summary;
  std::string summary =
      "Earlier messages were shortened to save space. This is already done; do not repeat it:\n" + progress_;
  if (!instructions_.empty()) {
    summary +=
        "\nSince the goal was set, you were given these instructions, oldest first. The last is your current "
        "request:";
  }
  for (const std::string& instruction : instructions_) summary += "\n- " + instruction;
  messages_.insert(messages_.begin() + 1, {Role::user, std::move(summary)});
  summarised_ = true;
  drop_native();
}

}  // namespace helix::actors
