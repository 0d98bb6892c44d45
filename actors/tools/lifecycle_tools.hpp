#pragma once

/// Tools that do nothing themselves: the agent loop reads their calls as decisions.

#include "protocol/base/fields.hpp"

namespace helix::actors {

inline constexpr std::string_view kSleepTool = "helix.sleep";
inline constexpr std::string_view kContinueTool = "helix.continue_now";
inline constexpr std::string_view kCompleteTool = "helix.complete";
inline constexpr std::string_view kSpawnTool = "helix.spawn_subagent";
/// Always held; the reviewer's comment is its result.
inline constexpr std::string_view kAskTool = "helix.ask_person";

inline bool ends_cycle(std::string_view tool) {
  return tool == kSleepTool || tool == kContinueTool || tool == kCompleteTool;
}

struct SleepArguments {
  std::optional<double> duration_seconds;
  std::optional<Time> until;

  HELIX_FIELDS(duration_seconds, until)
  void validate() const;
  Time wake_time(Time now) const;
};

struct CompleteArguments {
  std::optional<std::string> final_message;
  Json result;
  std::optional<std::vector<std::string>> artifact_ids;

  HELIX_FIELDS(final_message, result, artifact_ids)
};

}  // namespace helix::actors
