#include "cli/mission/launch.hpp"

#include <algorithm>

#include "protocol/agent.hpp"
#include "workspace/sandbox/sandbox.hpp"

namespace helix::cli {
namespace {

constexpr int kBelowRequiredExit = 3;
constexpr std::array kUsageCodes{ErrorKind::invalid_params, ErrorKind::capability_not_supported,
                                 ErrorKind::not_found};

}  // namespace

std::vector<Parameter> judging_parameters() {
  using enum Parameter::Kind;
  return {{"--repo", "A checkout, or a project's folder in one (default: here)", optional, "DIR"},
          {"--test", "The test command (default: discovered)", optional, "CMD"},
          {"--must-pass", "A test that has to go from failing to passing; repeatable", list, "TEST"},
          {"--check", "A command that has to go from failing to succeeding; repeatable", list, "CMD"},
          {"--protect", "A pattern of paths that no change may touch; repeatable", list, "GLOB"},
          {"--require", "The least verdict that exits 0 (default: tested)", optional,
           "verified|tested|unverified"},
          {"--node", "In a cluster, the node that has the checkout (default: the one you call)", optional,
           "NAME"},
          {"--subject", "The id of a person whose data it holds, for erasure; repeatable",
           Parameter::Kind::list, "ID"},
          {"--no-sandbox", "Run commands with your own rights", flag}};
}

MissionInputs mission_inputs(const Invocation& invocation, const std::optional<ExistingChange>& change) {
  MissionInputs inputs{
      .repo = expand_path(invocation.optional("--repo").value_or("."), fs::current_path()),
      .issue = from_json<std::optional<std::int64_t>>(to_json(invocation.number("--issue")), "--issue"),
      .test = invocation.text("--test"),
      .must_pass = invocation.list("--must-pass"),
      .checks = invocation.list("--check"),
      .protect = invocation.list("--protect"),
      .base = invocation.optional("--base"),
      .from = invocation.optional("--from"),
      .budget_usd = invocation.number("--budget-usd"),
      .deadline = invocation.optional("--deadline"),
      .plan = invocation.has("--plan"),
      .publish = invocation.has("--publish"),
      .no_sandbox = invocation.has("--no-sandbox"),
      .change = change,
      .env = workspace::toolchain_env(workspace::current_env()),
      .node = invocation.optional("--node")};
  if (invocation.has("--require"))
    inputs.require = from_json<Requirement>(to_json(invocation.text("--require")), "--require");
  inputs.validate();
  return inputs;
}

JsonDoc create_mission(Client& client, const Invocation& invocation, const MissionInputs& inputs) {
  auto created = try_result([&] {
    return client.start("run.create",
                        json_object("agent_id", kMissionAgent, "goal", invocation.text("GOAL"), "inputs",
                                    inputs, "subject_ids", invocation.list("--subject")));
  });
  if (!created.ok() && created.error().kind() != ErrorKind::internal)
    fail(ErrorKind::invalid_params, "{}", created.error().what());
  return created.value();
}

int exit_code_of(const Run& run, Requirement least) {
  const JsonDoc ending(run.result);
  if (run.state == RunState::error) {
    complain(ending["reason"].view());
    return std::ranges::count(kUsageCodes, static_cast<ErrorKind>(ending["error"]["code"].integer())) > 0
               ? kUsageError
               : 1;
  }
  const auto result = from_json<MissionResult>(ending);
  if (run.state != RunState::complete || result.not_published ||
      !meets(result.verdict, Requirement::unverified))
    return 1;
  return meets(result.verdict, least) ? 0 : kBelowRequiredExit;
}

Tone tone_of_verdict(std::string_view verdict) {
  if (meets(verdict, Requirement::tested)) return Tone::good;
  return meets(verdict, Requirement::unverified) ? Tone::warning : Tone::bad;
}

}  // namespace helix::cli
