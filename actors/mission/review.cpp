#include "actors/mission/review.hpp"

#include "actors/tools/catalog.hpp"
#include "config/settings.hpp"
#include "protocol/base/text.hpp"

namespace helix::actors {

Ruling ruling_on(const Mission& mission, std::string_view tool_name, const Json& args) {
  const auto config = mission.services().settings->config();
  return judge({.configured = config->policy, .root_agent_id = kMissionAgent}, *own_tool(tool_name), args);
}

void hold_for_review(Mission& mission, HoldQueued hold) {
  const Ruling ruling = ruling_on(mission, hold.tool_name, hold.args);
  hold.reviewer = ruling.reviewer;
  if (hold.reason.empty()) hold.reason = ruling.reason;
  if (ruling.expires) hold.expires_at = mission.run().now() + *ruling.expires;
  mission.run().queue_hold(std::move(hold));
}

bool needs_another_reviewer(const Ruling& ruling, const HoldDecided& decision) {
  return ruling.action == Action::hold && ruling.reviewer != decision.reviewer;
}

std::string refusal_of(std::string_view subject, const HoldDecided& decision) {
  if (!decision.decided_by) return fmt::format("{} was not approved in time", subject);
  return fmt::format("{} was rejected by {}{}", subject, *decision.decided_by,
                     decision.comment ? ": " + one_line(*decision.comment) : "");
}

}  // namespace helix::actors
