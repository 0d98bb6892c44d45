#include "workspace/validation/checks.hpp"

#include "workspace/validation/strings.hpp"

namespace helix::workspace::validation {
namespace {

constexpr std::size_t kMaxCheckOutputBytes = std::size_t{4} << 20;

/// `a.py:3:`, `a.ts(3,1)`, ESLint's `3:1  error` under a file's name, or a formatter's bare file name.
bool is_complaint(std::string_view line) {
  if (contains_any(line, {": note:", "Compiling ", "Checking "})) return false;
  return matches_any(line, {"*.[a-z]*:[0-9]*", "*.[a-z]*([0-9]*,*", "[0-9]*:[0-9]* *",
                            "*[Ww]ould reformat*.*", "\\[warn\\] *"}) ||
         (!contains(line, " ") && glob_match("*?.[a-z]*", line));
}

}  // namespace

TestResult CheckRun::as_test() const { return {command, passed ? Outcome::passed : Outcome::failed, output}; }

CheckRun run_check(Site& site, const Snapshot& snapshot, const std::string& command) {
  // Without a sandbox, the worktree's path differs from one run to the next.
  const ProcessResult result = site.shell(snapshot, site.project().folder, "pwd\n" + command,
                                          {kDefaultSuiteTimeout, kMaxCheckOutputBytes});
  const std::string output = replace_all(readable(after(result.output, "\n"), kMaxCheckOutputBytes),
                                         std::string(before(result.output, "\n")) + '/', "");
  CheckRun run{command, result.ok(), clip_middle(output, kMaxMessageBytes)};
  if (run.passed) return run;
  for (const std::string_view line : split(output, '\n')) {
    if (is_complaint(trim(line))) run.complaints.emplace_back(trim(line));
  }
  return run;
}

std::optional<std::string> new_complaints(const CheckRun& before, const CheckRun& after) {
  if (after.passed) return {};
  if (before.passed) return after.output;
  const auto gist = [](const std::string& line) { return replace_all(without_numbers(line), " ", ""); };
  std::map<std::string, int> known;
  for (const std::string& line : before.complaints) ++known[gist(line)];
  std::string added;
  for (const std::string& line : after.complaints) {
    if (--known[gist(line)] < 0) added += line + '\n';
  }
  if (added.empty()) return {};
  return clip(added, kMaxEvidenceBytes);
}

}  // namespace helix::workspace::validation
