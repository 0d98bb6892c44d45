#include "cli/mission/sarif.hpp"

#include <fmt/format.h>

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

}  // namespace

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

}  // namespace helix::cli
