#include <algorithm>

#include "protocol/base/text.hpp"
#include "workspace/search/candidate.hpp"

namespace helix::workspace {
namespace {

constexpr std::size_t kMaxRevertedCommits = 40;
constexpr std::size_t kMaxFilesPerCommit = 200;
constexpr double kPerCommitOfAge = 0.85;
/// For a hunk that no failure points to, in a data file for instance.
constexpr double kUnsuspected = 0.01;
/// A whole commit is tried after its likelier hunks, which undo less.
constexpr double kWholeCommit = 0.4;

/// How likely a hunk is to hold the fault; 0 for one in a comment or a test, doctests included.
double suspicion_of(const Suspect& suspect, const LineEdit& edit) {
  const Source& source = suspect.source;
  const std::size_t end = edit.first_line + edit.line_count;
  const std::size_t first_token = source.first_token(edit.first_line);
  if (end > source.editable_lines || source.lines.empty()) return 0;
  const bool has_code = std::any_of(
      source.tokens.begin() + static_cast<std::ptrdiff_t>(first_token),
      source.tokens.begin() + static_cast<std::ptrdiff_t>(source.first_token(end)),
      [](const Token& token) { return !token.text.ends_with("\"\"\"") && !token.text.ends_with("'''"); });
  const bool starts_in_string =
      first_token > 0 && edit.first_line < source.lines.size() &&
      source.tokens[first_token - 1].text.end() > source.lines[edit.first_line].begin();
  if (starts_in_string || (!has_code && Source(source.path, edit.text, false).tokens.empty())) return 0;
  double most = kUnsuspected;
  for (std::size_t line = std::max<std::size_t>(edit.first_line, 1) - 1; line < std::max<std::size_t>(end, 1);
       ++line) {
    most = std::max(most, suspect.suspicion[line]);
  }
  return most;
}

/// The edits that take `now` back to `before`.
std::vector<LineEdit> edits_back(const std::string& path, std::string_view now, std::string_view before) {
  const auto lines = lines_with_endings(before);
  std::vector<LineEdit> edits;
  for (const Hunk& hunk : diff_lines(now, before)) {
    LineEdit& edit = edits.emplace_back(LineEdit{path, hunk.old_start, hunk.old_count});
    for (std::size_t line = 0; line < hunk.new_count; ++line) edit.text += lines[hunk.new_start + line];
  }
  return edits;
}

}  // namespace

std::vector<CandidatePatch> reversions(const Mirror& mirror, const SearchProblem& problem,
                                       const Suspects& suspects, const std::stop_token& stop) {
  std::vector<CandidatePatch> candidates;
  std::set<std::string> seen;
  double recency = 1;
  for (const CommitInfo& commit : mirror.history(problem.commit, kMaxRevertedCommits)) {
    // A partial clone lacks the files of older commits.
    const auto changes = try_result([&] { return mirror.changes(commit.parent, commit.id); });
    if (!changes.ok() || stop.stop_requested()) break;
    if (changes.value().size() > kMaxFilesPerCommit) continue;
    const std::string origin = fmt::format("{} ({})", commit.id.substr(0, 8), one_line(commit.subject, 60));
    CandidatePatch whole{.summary = "undo the changes of " + origin};
    for (const FileChange& change : changes.value()) {
      if (change.kind != ChangeKind::modified || is_off_limits(problem, change.path)) continue;
      const auto now = mirror.read(problem.commit, change.path);
      const auto before = mirror.read(commit.parent, change.path);
      if (!now || !before || now->size() > kMaxSourceBytes ||
          is_among(fs::path(change.path).extension().string(), " .md .rst "))
        continue;
      const auto suspect = std::ranges::find_if(
          suspects, [&](const Suspect& each) { return each.source.path == change.path; });
      // Comparing with today's text places each hunk; those that a newer commit explains have been seen.
      for (const LineEdit& edit : edits_back(change.path, *now, *before)) {
        const double score =
            recency * (suspect == suspects.end() ? kUnsuspected : suspicion_of(*suspect, edit));
        if (score == 0 || !seen.insert(to_json(edit).text()).second) continue;
        candidates.push_back(
            {{edit}, fmt::format("{}:{}: undo a hunk of {}", edit.path, edit.first_line + 1, origin), score});
        whole.edits.push_back(edit);
        whole.score = std::max(whole.score, score * kWholeCommit);
      }
    }
    if (whole.edits.size() > 1) candidates.push_back(std::move(whole));
    recency *= kPerCommitOfAge;
  }
  return candidates;
}

}  // namespace helix::workspace
