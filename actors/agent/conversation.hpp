#pragma once

#include "protocol/events/agent.hpp"

namespace helix::actors {

/// What a model is sent: the goal, and all that has been said and done since. It only grows, except by a
/// compaction, which is an event like any other.
class Conversation {
 public:
  const std::vector<ChatMessage>& messages() const { return messages_; }
  std::size_t bytes() const { return bytes_; }

  /// Whether the text stands in what a person has said, or in a page or search result, and so is not of the
  /// model's own making.
  bool came_from_outside(std::string_view text) const;

  void add(ChatMessage message);
  /// A person's words, which no compaction drops.
  void add_instruction(std::string text);
  /// Providers bind their thinking blocks to all that went before, so any change there must drop them.
  void drop_native();

  /// A compaction to about `target_bytes`; none if nothing more can go. It keeps the goal, every instruction
  /// and the newest ticks, and digests the rest. It asks no model, so it costs nothing and always fits.
  std::optional<ContextCompacted> plan_compaction(std::size_t target_bytes) const;
  void compact(const ContextCompacted& compaction);

 private:
  std::size_t first_tick() const { return summarised_ ? 2 : 1; }

  std::vector<ChatMessage> messages_;
  std::size_t bytes_ = 0;
  std::vector<std::string> instructions_;
  std::string progress_;  ///< the digest of what has been dropped
  bool summarised_ = false;
};

}  // namespace helix::actors
