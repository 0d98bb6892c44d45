#include <fmt/format.h>

#include "cli/mission/launch.hpp"
#include "cli/mission/narrator.hpp"
#include "protocol/events/mission.hpp"

namespace helix::cli {
namespace {

struct SarifRule {
  std::string_view id;
  std::string_view level;
  std::string_view meaning;
};

constexpr SarifRule kDoubtRule{"doubt", "warning", "Something in the change lowers its verdict."};
constexpr SarifRule kExpectationRule{"expectation", "note", "An existing test now expects something else."};
constexpr SarifRule kUnexecutedRule{"unexecuted", "note", "No test executes these changed lines."};
constexpr SarifRule kUnneededRule{"unneeded", "note",
                                  "The tests that prove the change pass without this hunk."};

std::string uri_of(std::string_view path) {
  std::string uri;
  for (const char c : path) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_plain =
        std::isalnum(byte) != 0 || std::string_view("/-._~").find(c) != std::string_view::npos;
    uri += is_plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return uri;
}

/// Brackets would make a link of a repository's text.
Json sarif_message(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '[' || c == ']' || c == '\\') escaped += '\\';
    escaped += c;
  }
  return json_object("text", escaped);
}

Json sarif_result(const SarifRule& rule, const LineRange& lines, std::string_view text) {
  const std::size_t first = std::max<std::size_t>(lines.line, 1);
  const Json place =
      json_object("artifactLocation", json_object("uri", uri_of(lines.file), "uriBaseId", "%SRCROOT%"),
                  "region", json_object("startLine", first, "endLine", std::max(first, lines.last_line)));
  return json_object("ruleId", rule.id, "level", rule.level, "message", sarif_message(text), "locations",
                     std::vector{json_object("physicalLocation", place)});
}

/// A result as a SARIF 2.1.0 log. What is about no one file, the verdict too, is a notification.
Json sarif_of(const MissionResult& result) {
  const char* level = meets(result.verdict, Requirement::tested)       ? "note"
                      : meets(result.verdict, Requirement::unverified) ? "warning"
                                                                       : "error";
  std::vector<Json> notices{
      json_object("level", level, "message", sarif_message(result.verdict + ": " + result.summary))};
  std::vector<Json> results;
  for (const Doubt& doubt : result.doubts) {
    doubt.file.empty()
        ? notices.push_back(json_object("level", kDoubtRule.level, "message", sarif_message(doubt.reason)))
        : results.push_back(sarif_result(kDoubtRule, {doubt.file, doubt.line}, doubt.reason));
  }
  for (const Expectation& each : result.expectations)
    results.push_back(sarif_result(kExpectationRule, {each.file, each.line}, "This was: " + each.before));
  for (const LineRange& lines : result.unexecuted)
    results.push_back(sarif_result(kUnexecutedRule, lines, kUnexecutedRule.meaning));
  for (const LineRange& lines : result.unneeded)
    results.push_back(sarif_result(kUnneededRule, lines, kUnneededRule.meaning));

  std::vector<Json> rules;
  for (const SarifRule& rule : {kDoubtRule, kExpectationRule, kUnexecutedRule, kUnneededRule})
    rules.push_back(json_object("id", rule.id, "shortDescription", sarif_message(rule.meaning)));
  const Json run = json_object(
      "tool", json_object("driver", json_object("name", "Helix", "version", HELIX_VERSION, "rules", rules)),
      "invocations",
      std::vector{json_object("executionSuccessful", true, "toolExecutionNotifications", notices)}, "results",
      results, "properties",
      json_object("run_id", result.run_id, "verdict", result.verdict, "proof", result.proof, "kind",
                  result.kind));
  return json_object("$schema", "https://json.schemastore.org/sarif-2.1.0.json", "version", "2.1.0", "runs",
                     std::vector{run});
}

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
