#include <fmt/format.h>

#include "cli/mission/launch.hpp"
#include "cli/mission/narrator.hpp"
#include "cli/mission/sarif.hpp"
#include "protocol/events/mission.hpp"

namespace helix::cli {
namespace {

enum class CheckFormat { text, markdown, sarif };
constexpr auto enum_names(CheckFormat) { return names("text", "markdown", "sarif"); }

CheckFormat format_of(const Invocation& invocation) {
  if (!invocation.has("--format")) return CheckFormat::text;
  if (invocation.json()) fail(ErrorKind::invalid_params, "give either --json or --format, not both");
  return from_json<CheckFormat>(to_json(invocation.text("--format")), "--format");
}

int check_change(const Invocation& invocation) {
  const CheckFormat format = format_of(invocation);
  ExistingChange change{invocation.optional("--head")};
  if (invocation.has("--patch")) change.patch = expand_path(invocation.text("--patch"), fs::current_path());
  const MissionInputs inputs = mission_inputs(invocation, change);
  // As with --json, only the document goes to stdout.
  Invocation watcher = invocation;
  if (format != CheckFormat::text) watcher.set("--json", "");

  Client client(watcher, Client::Need::fresh_server);
  const std::string run_id = create_mission(client, invocation, inputs)["id"].string();
  Json validation;
  const auto run = from_json<Run>(client.watch(run_id, [&](const SeenEvent& event) {
    if (event.type == MissionJudged::kType) validation = event.payload["validation"].json();
    if (event.type == MissionSurveyed::kType || event.type == MissionBaseline::kType)
      watcher.progress(with_labels_in(Tone::accent, narrate_mission_event(event.type, event.payload)));
  }));
  const auto result = from_json<MissionResult>(run.result);
  if (run.state != RunState::complete) {
    invocation.print(run.result, "");
    if (run.state != RunState::error) complain(result.summary);
  } else if (format == CheckFormat::markdown) {
    invocation.print({}, client.artifact_bytes(result.report_artifact_id.value()));
  } else if (format == CheckFormat::sarif) {
    watcher.print(sarif_of(result), "");
  } else {
    invocation.print(run.result, with_labels_in(tone_of_verdict(result.verdict),
                                                narrate_check_result(result, validation)));
  }
  return exit_code_of(run, inputs.require);
}

}  // namespace

Subcommand check_command() {
  using enum Parameter::Kind;
  std::vector<Parameter> parameters{
      {"GOAL", "What the change is meant to do (default: its commits' messages)"},
      {"--base", "What to compare with (default: the default branch, or HEAD for a patch)", optional, "REV"},
      {"--head", "The revision to judge (default: what you see, uncommitted work too)", optional, "REV"},
      {"--patch", "A diff to judge, put on the base", optional, "FILE"},
      {"--format", "How to print the result (default: text)", optional, "text|markdown|sarif"},
      {"--deadline", "Give up after this long, such as 30m", optional, "TIME"}};
  std::ranges::move(judging_parameters(), std::back_inserter(parameters));
  return {"check", "Judge a change that exists by its repository's tests, with no model", parameters,
          check_change,
          "helix check\n"
          "helix check --base HEAD~ --require verified\n"
          "helix check \"Round totals half up\" --patch fix.diff --format markdown"};
}

}  // namespace helix::cli
