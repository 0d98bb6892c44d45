#include "actors/review/review_queue_actor.hpp"

#include "actors/tools/catalog.hpp"
#include "actors/tools/gate.hpp"
#include "protocol/mission.hpp"
#include "storage/schema.hpp"

namespace helix::actors {
namespace {

/// What is pushed, and where, has been validated, and an edit of it would be dropped.
void check_publication_edit(const Hold& hold, const Json& args) {
  from_json<Publication>(args);
  const JsonDoc held(hold.args);
  const JsonDoc edited(args);
  for (const char* fixed : {"remote", "branch", "commit"}) {
    if (!edited[fixed].is_null() && edited[fixed].view() != held[fixed].view())
      fail(ErrorKind::invalid_params, "{} cannot be changed; only title, body and base can", fixed);
  }
}

/// A reviewer hears now, with the hold still open, of arguments that could not be used. The run judges them
/// again before it makes the call.
void check_edit(const storage::Reader& rows, const config::Config& config, const Toolbox& toolbox,
                const Hold& hold, const Json& args) {
  auto tool = toolbox.built_in(hold.tool_name);
  if (!tool) tool = own_tool(hold.tool_name);
  if (!tool) {
    tool = std::make_shared<Tool>(
        ToolInfo{hold.tool_name, "", hold.schema.is_null() ? Json::empty_object() : hold.schema});
  }
  const auto run = storage::require<Run>(rows, hold.run_id);
  const auto agent = storage::get<Agent>(rows, run.agent_id);
  const AgentOptions options = agent ? AgentOptions::of(*agent) : AgentOptions{};
  const auto judged = try_result([&] {
    return judge({config.policy, options.policy, run.root_agent_id}, *tool, args);
  });
  if (!judged.ok())
    fail(ErrorKind::invalid_params, "{} (args replaces all of the call's arguments)", judged.error().what());
  if (judged.value().action == Action::deny)
    fail(ErrorKind::authz_denied, "policy denies these arguments: {}", judged.value().reason);
}

}  // namespace

void check_verdict(const storage::Reader& rows, const config::Config& config, const Toolbox& toolbox,
                   const Hold& hold, const HoldAnswer& verdict, const std::string& caller) {
  if (caller != hold.reviewer) {
    fail(ErrorKind::authz_denied, R"({} is for the reviewer "{}" to decide, and this key is "{}")", hold.id,
         hold.reviewer, caller);
  }
  if (hold.state != HoldState::pending)
    fail(ErrorKind::lifecycle_conflict, "{} is already {}", hold.id, name_of(hold.state));
  if (verdict.decision == Decision::expire)
    fail(ErrorKind::invalid_params, "decision must be approve, reject or mark_done");
  if (verdict.decision == Decision::mark_done && hold.reason != kOutcomeUnknown) {
    fail(ErrorKind::lifecycle_conflict,
         "mark_done is only for a call whose outcome is unknown, and this one was never made");
  }
  if (verdict.args.is_null()) return;
  if (verdict.decision != Decision::approve || !verdict.args.is_object()) {
    fail(ErrorKind::invalid_params, "args must be an object, and goes only with approve");
  }
  check_edit(rows, config, toolbox, hold, verdict.args);
  if (hold.tool_name == kPlanTool) from_json<Plan>(verdict.args);
  if (hold.tool_name == kPublishTool) check_publication_edit(hold, verdict.args);
}

}  // namespace helix::actors
