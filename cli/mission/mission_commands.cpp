#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <thread>

#include "cli/commands.hpp"
#include "cli/mission/launch.hpp"
#include "cli/mission/narrator.hpp"
#include "cli/run_text.hpp"
#include "cli/terminal.hpp"
#include "protocol/base/crypto.hpp"
#include "protocol/base/text.hpp"
#include "protocol/events/mission.hpp"
#include "protocol/run.hpp"

namespace helix::cli {
namespace {

constexpr std::size_t kMaxReasonBytes = 600;

std::optional<std::int64_t> whole_number(const Invocation& invocation, const std::string& name) {
  return from_json<std::optional<std::int64_t>>(to_json(invocation.number(name)), name);
}

/// Shows what a model's attempt does, until its sub-run ends.
void show_sub_run(const Invocation& invocation, const std::string& run_id) {
  // If the server goes, the mission's own stream says so.
  try_result([&] {
    Client(invocation).follow(run_id, [&](const SeenEvent& event) {
      if (event.type == "tool.called" || event.type == "model.failed" || event.type == "hold.queued") {
        invocation.progress(
            {narrate_aside(event_line(event)), event.type == "tool.called" ? Tone::faint : tone_of(event)});
      }
      return true;
    });
  });
}

Run watch_mission(const Invocation& invocation, Client& client, const std::string& run_id) {
  std::map<std::string, std::jthread> sub_runs;
  return from_json<Run>(client.watch(run_id, [&](const SeenEvent& event) {
    const std::string child = event.payload["child_run_id"].string();
    if (event.type == AttemptDelegated::kType)
      sub_runs[child] = std::jthread(show_sub_run, invocation, child);
    if (event.type == "subagent.ended") sub_runs.erase(child);
    invocation.progress(with_labels_in(tone_of(event), narrate_mission_event(event.type, event.payload)));
    if (event.type.starts_with("hold.") || event.type.starts_with("run."))
      invocation.progress({event_line(event), tone_of(event)});
  }));
}

int start_mission(const Invocation& invocation) {
  const MissionInputs inputs = mission_inputs(invocation);
  Client client(invocation, Client::Need::fresh_server);
  const JsonDoc created = create_mission(client, invocation, inputs);
  const std::string run_id = created["id"].string();
  if (invocation.has("--detach")) {
    invocation.print(merged(created.json(), json_object("run_id", run_id)), run_id);
    return 0;
  }
  invocation.progress(with_labels_in(Tone::accent, narrate_mission_start(run_id)));
  const Run run = watch_mission(invocation, client, run_id);
  const auto result = from_json<MissionResult>(run.result);
  const bool never_began = run.state == RunState::error && result.attempts.empty();
  invocation.print(run.result, with_labels_in(tone_of_verdict(result.verdict),
                                              never_began ? "" : narrate_mission_result(result)));
  return exit_code_of(run, inputs.require);
}

JsonDoc call_about_change(const Invocation& invocation, std::string_view method) {
  return Client(invocation)
      .call(method,
            json_object("run_id", invocation.text("RUN"), "attempt", whole_number(invocation, "--attempt")));
}

int show_diff(const Invocation& invocation) {
  const JsonDoc answer = call_about_change(invocation, "mission.diff");
  const std::string patch = from_base64(answer["patch_base64"].view()).value_or("");
  if (invocation.json()) {
    invocation.print(merged(answer.json(), json_object("patch", patch)), "");
  } else {
    write_content(patch, styled_patch(patch));
  }
  return 0;
}

int apply_to_checkout(const Invocation& invocation) {
  const JsonDoc answer = call_about_change(invocation, "mission.apply");
  const auto conflicts = from_json<std::vector<std::string>>(answer["conflicts"]);
  std::string text;
  for (const JsonView path : answer["changed"].items())
    text += fmt::format("changed {}\n", one_line(path.view()));
  invocation.print(answer.json(),
                   text.empty() && conflicts.empty() ? "The checkout already has this change." : text);
  if (!conflicts.empty())
    complain(fmt::format("nothing was written, as the change conflicts with yours in {}",
                         fmt::join(conflicts, ", ")));
  return conflicts.empty() ? 0 : 1;
}

/// For a mission that was stopped before it wrote its report.
std::string report_from(const MissionResult& result) {
  std::string text = fmt::format("# {}: {}\n\n", result.verdict, one_line(result.summary, kMaxReasonBytes));
  for (const AttemptSummary& each : result.attempts) {
    text += fmt::format("- Attempt {}, by {}, ${:.4f}, {}: {}\n", each.attempt, one_line(each.strategy),
                        each.cost_usd, each.accepted ? "accepted" : "not accepted",
                        one_line(each.reason, kMaxReasonBytes));
  }
  if (result.attempts.empty()) text += "No attempt was made.\n";
  return text +
         fmt::format(
             "\nThe mission cost ${:.4f}, of which bidding ${:.4f}. What an unfinished attempt spent, or had "
             "set aside, is in that total only.\n",
             result.cost_usd, result.bidding_cost_usd);
}

int show_report(const Invocation& invocation) {
  Client client(invocation);
  const JsonDoc run = client.call("run.get", json_object("run_id", invocation.text("RUN")));
  if (run["agent_id"].view() != kMissionAgent || !run["result"]["verdict"].is_string())
    fail(ErrorKind::invalid_params, "{} is not a mission that has ended with a result", run["id"].view());
  const auto result = from_json<MissionResult>(run["result"]);
  const std::string report =
      result.report_artifact_id ? client.artifact_bytes(*result.report_artifact_id) : report_from(result);
  invocation.print(json_object("report", report), report);
  return 0;
}

}  // namespace

void add_mission_commands(Commands& commands) {
  using enum Parameter::Kind;
  const Parameter run{"RUN", "A mission's run id, or its start or end", required};
  const Parameter one_attempt{"--attempt", "One attempt's work, by its number, in place of the result",
                              optional, "N"};
  std::vector<Parameter> options{
      {"GOAL", "What to do (default: make the failing tests pass)"},
      {"--issue", "The number of a GitHub issue to resolve", optional, "N"},
      {"--base", "The revision to start from (default: HEAD with your uncommitted work)", optional, "REV"},
      {"--from", "An earlier mission whose result to continue", optional, "RUN"},
      {"--budget-usd", "Spend at most this (default: 5)", optional, "N"},
      {"--deadline", "Stop working after this long, such as 30m", optional, "TIME"},
      {"--plan", "Hold the plan for approval", flag},
      {"--publish", "After approval, push and open a draft pull request", flag},
      {"--detach", "Print the run's id and leave", flag}};
  std::ranges::move(judging_parameters(), std::inserter(options, options.begin() + 1));
  commands.push_back({"mission", "Change a repository, and prove the change with its tests", options,
                      start_mission,
                      "helix mission\n"
                      "helix mission \"Round totals half up\" --must-pass tests/test_money.py\n"
                      "helix mission --issue 42 --budget-usd 2 --plan --publish"});
  commands.push_back(check_command());
  commands.push_back(
      {"report", "Show a mission's evidence, attempts and costs", {run}, show_report, "helix report 7K3M"});
  commands.push_back({"diff",
                      "Show a mission's change",
                      {run, one_attempt},
                      show_diff,
                      "helix diff 7K3M\nhelix diff 7K3M --attempt 2 > second.patch"});
  commands.push_back({"apply",
                      "Merge a mission's change into the checkout's files",
                      {run, one_attempt},
                      apply_to_checkout,
                      "helix apply 7K3M"});
}

}  // namespace helix::cli
