#include "workspace/validation/runners/runner.hpp"

namespace helix::workspace::validation {
namespace {

bool is_tap_plan(std::string_view line) { return matches_any(line, {"1..[0-9]*", "TAP version *"}); }

/// `ok 3 - description # SKIP why`
TestResult read_test_point(std::string_view line, std::size_t position) {
  std::string_view rest = trim(after(line, "ok"));
  rest = trim(rest.substr(std::min(rest.find_first_not_of("0123456789"), rest.size())));
  if (rest.starts_with("- ")) rest.remove_prefix(2);
  const std::string padded = " " + std::string(rest);
  TestResult test{std::string(trim(before(padded, " # "))),
                  line.starts_with("ok") ? Outcome::passed : Outcome::failed};
  if (starts_with_any(to_lower(after(padded, " # ")), {"skip", "todo"})) test.outcome = Outcome::skipped;
  if (test.name.empty()) test.name = fmt::format("test {}", position);
  return test;
}

class Tap : public TestRunner {
 public:
  std::string_view name() const override { return "tap"; }

  Tests read(const Reports& reports) const override {
    Tests tests;
    // Tape's descriptions repeat, but it puts the title of each group in a comment before it.
    const bool has_titles =
        contains(reports.output, "TAP version 13\n# ") && !contains(reports.output, "# Subtest");
    std::string title;
    for (const std::string_view raw : split(reports.output, '\n')) {
      const std::string_view line = trim(raw);
      if (starts_with_any(line, {"ok ", "not ok "}) || is_any(line, {"ok", "not ok"})) {
        tests.push_back(read_test_point(line, tests.size() + 1));
        tests.back().name.insert(0, title);
      } else if (has_titles && raw.starts_with("# ")) {
        title = std::string(trim(line.substr(1))) + " > ";
      } else if (!tests.empty() && tests.back().is_failure() &&
                 tests.back().message.size() < kMaxMessageBytes) {
        tests.back().message += std::string(raw) + '\n';
      }
    }
    return tests;
  }
};

class AnyCommand : public Tap {
 public:
  std::string_view name() const override { return "command"; }

  Tests read(const Reports& reports) const override {
    return std::ranges::any_of(split(reports.output, '\n'), is_tap_plan) ? Tap::read(reports) : Tests{};
  }
};

}  // namespace

const TestRunner& tap_runner() {
  static const Tap runner;
  return runner;
}

const TestRunner& command_runner() {
  static const AnyCommand runner;
  return runner;
}

}  // namespace helix::workspace::validation
