#pragma once

/// How a run is shown while it goes on.

#include "cli/client.hpp"

namespace helix::cli {

/// The tone in which to tell of an event of an agent or a mission.
Tone tone_of(const SeenEvent& event);

/// What a run is busy with after this event, for the status line; empty if the event does not change that.
std::string activity_after(const SeenEvent& event);

/// Shows an agent's run as the command's progress: a line for each step, and on a terminal the model's text
/// as it arrives.
class AgentView {
 public:
  explicit AgentView(const Invocation& invocation) : invocation_(invocation) {}

  void show(const SeenEvent& event);
  /// True if this is the model's last reply, and it is on the screen in full.
  bool has_shown(std::string_view text) const;

 private:
  void show_piece(std::string_view text);

  const Invocation& invocation_;
  std::string reply_;  ///< as much of the latest as has been shown
};

}  // namespace helix::cli
