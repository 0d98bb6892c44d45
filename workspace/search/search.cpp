#include <algorithm>
#include <cmath>
#include <ranges>
#include <tuple>

#include "protocol/base/crypto.hpp"
#include "protocol/base/text.hpp"
#include "workspace/languages/changes.hpp"
#include "workspace/search/screen.hpp"

namespace helix::workspace {
namespace {

using SearchClock = std::chrono::steady_clock;

constexpr std::size_t kMaxMutatedLines = 2500;
constexpr std::size_t kScreenBatch = 400;
constexpr std::size_t kMaxBidFiles = 3;
constexpr Millis kMinTrialTimeout{3000};
/// The share of its time that a search keeps back, to fall back on a candidate that passes and is doubted.
constexpr double kKeptForDoubted = 0.25;

// What a trace and a screening do to a score. A real trial costs as much as dozens of screenings.
constexpr double kExecuted = 0.1;  ///< added, since running a line is a reason to suspect it
constexpr double kOnlyImported = 0.5;
constexpr double kNeverExecuted = 0.01;
constexpr double kAfterInconclusive = 0.15;
constexpr double kAfterSlow = 0.01;

std::string name_for(const CandidatePatch& candidate) {
  return to_hex(sha256(to_json(candidate.edits).text())).substr(0, 16);
}

std::vector<CandidatePatch> likeliest_mutations(const Suspects& suspects) {
  std::vector<std::tuple<double, const Suspect*, std::size_t>> lines;
  for (const Suspect& suspect : suspects) {
    std::size_t last = std::string::npos;
    for (const Token& token : suspect.source.tokens) {
      if (token.line >= suspect.source.editable_lines || std::exchange(last, token.line) == token.line)
        continue;
      lines.emplace_back(suspect.suspicion[token.line], &suspect, token.line);
    }
  }
  std::ranges::stable_sort(lines, std::greater(), [](const auto& line) { return std::get<0>(line); });
  lines.resize(std::min(lines.size(), kMaxMutatedLines));
  std::vector<CandidatePatch> candidates;
  for (const auto& [suspicion, suspect, line] : lines) {
    for (CandidatePatch& candidate : mutations_of(suspect->source, line)) {
      candidates.emplace_back(std::move(candidate)).score *= suspicion;
    }
  }
  return candidates;
}

/// The statements of a file, by first line, of which some line was executed.
std::set<std::size_t> executed_statements(const Source& source, const ExecutedLines& executed) {
  std::set<std::size_t> statements;
  const auto found = executed.find(source.path);
  if (found == executed.end()) return statements;
  for (const std::size_t line : found->second) {
    const std::size_t at = source.first_token(line - 1);
    if (at < source.tokens.size()) statements.insert(source.tokens[at].statement);
  }
  return statements;
}

/// Writes a candidate into the files, and takes it out again unless it is kept.
class Trial {
 public:
  Trial(const Folder& files, const CandidatePatch& candidate) : files_(files) {
    std::map<std::string, std::string> texts;
    for (const LineEdit& edit : candidate.edits)
      texts[edit.path] = originals_[edit.path] = files.read(edit.path).value_or("");
    for (const LineEdit& edit : std::views::reverse(candidate.edits)) {
      std::string& text = texts[edit.path];
      const auto after_lines = [&text](std::size_t at, std::size_t count) {
        for (; count > 0 && at < text.size(); --count)
          at = std::min(text.find('\n', at), text.size() - 1) + 1;
        return at;
      };
      const std::size_t start = after_lines(0, edit.first_line);
      text.replace(start, after_lines(start, edit.line_count) - start, edit.text);
    }
    write(texts_ = std::move(texts));
  }
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial() {
    try_result([this] { write(originals_); });
  }

  void keep() { originals_.clear(); }

  bool leaves_name_unused() const {
    return std::ranges::any_of(texts_, [this](const auto& file) {
      const auto& [path, text] = file;
      return !names_left_unused({path, originals_.at(path), text, language_of(path)}).empty();
    });
  }

 private:
  void write(const std::map<std::string, std::string>& texts) const {
    for (const auto& [path, text] : texts) {
      files_.write(path, text);
      // Python would take the old bytecode for current if the size and the second were the same.
      for (const std::string& cached : files_.list(fs::path(path).replace_filename("__pycache__"))) {
        if (fs::path(cached).filename().string().starts_with(fs::path(path).stem().string() + '.'))
          files_.remove(cached);
      }
    }
  }

  const Folder& files_;
  std::map<std::string, std::string> originals_;
  std::map<std::string, std::string> texts_;
};

/// Always takes the best candidate next, screening it first if that can be done.
class Searcher {
 public:
  Searcher(Sandbox& sandbox, const SearchProblem& problem, const SearchOptions& options, std::stop_token stop)
      : sandbox_(sandbox), problem_(problem), options_(options), stop_(std::move(stop)) {}

  SearchOutcome run(SearchKind kind, const Mirror& mirror) {
    const auto began = SearchClock::now();
    if (options_.targets_pass(time_left())) return {.summary = "the target tests already pass"};
    trial_timeout_ = kMinTrialTimeout + 2 * std::chrono::duration_cast<Millis>(SearchClock::now() - began);

    Suspects suspects = find_suspects(mirror, problem_, stop_);
    if (!problem_.pytest.empty())
      weigh_by_trace(suspects, trace_tests(sandbox_, problem_, time_left() / 3, stop_));
    const bool is_mutating = kind == SearchKind::mutate;
    for (CandidatePatch& candidate :
         is_mutating ? likeliest_mutations(suspects) : reversions(mirror, problem_, suspects, stop_)) {
      const bool can_screen = is_mutating && !conclusive_.empty() && candidate.edits[0].path.ends_with(".py");
      (can_screen ? unscreened_ : ready_).emplace(candidate.score, std::move(candidate));
    }

    const std::size_t total = unscreened_.size() + ready_.size();
    while (!(unscreened_.empty() && ready_.empty()) && has_time(doubted_.empty() ? 0 : kKeptForDoubted)) {
      if (ready_.empty() || (!unscreened_.empty() && unscreened_.begin()->first > ready_.begin()->first)) {
        screen_batch();
      } else if (const CandidatePatch best = std::move(ready_.extract(ready_.begin()).mapped());
                 holds(best, false)) {
        return outcome_of(best);
      }
    }
    for (const CandidatePatch& candidate : doubted_) {
      if (has_time(0) && holds(candidate, true)) return outcome_of(candidate);
    }
    const std::size_t left = unscreened_.size() + ready_.size();
    return {.summary = left == 0 ? fmt::format("none of its {} candidates fixes the tests", total)
                                 : fmt::format("time ran out with {} of {} candidates untried", left, total),
            .trials = trials_};
  }

 private:
  using Queue = std::multimap<double, CandidatePatch, std::greater<>>;

  Millis time_left() const { return std::chrono::duration_cast<Millis>(deadline_ - SearchClock::now()); }

  /// Whether more than this share of the budget is left.
  bool has_time(double share) const {
    return time_left() > options_.budget * share && !stop_.stop_requested();
  }

  SearchOutcome outcome_of(const CandidatePatch& candidate) const {
    SearchOutcome outcome{true, name_for(candidate), one_line(candidate.summary, 400), trials_};
    for (const LineEdit& edit : candidate.edits) outcome.files.insert(edit.path);
    return outcome;
  }

  /// A single fault is on a line that every failing test runs, or on one that ran on import.
  void weigh_by_trace(Suspects& suspects, const Trace& trace) {
    if (trace.tests.empty()) return;
    for (Suspect& suspect : suspects) {
      const Source& source = suspect.source;
      if (!source.is_python() || source.editable_lines == 0) continue;
      const std::set<std::size_t> imported = executed_statements(source, trace.on_import);
      std::map<std::size_t, double> share;
      for (const ExecutedLines& test : trace.tests) {
        for (const std::size_t statement : executed_statements(source, test))
          share[statement] += 1.0 / static_cast<double>(trace.tests.size());
      }
      std::size_t last = std::string::npos;
      for (const Token& token : source.tokens) {
        if (std::exchange(last, token.line) == token.line) continue;
        double& suspicion = suspect.suspicion[token.line];
        const bool on_import = imported.contains(token.statement);
        const double run = std::pow(share[token.statement], 3);
        suspicion =
            std::max((suspicion + kExecuted) * run, suspicion * (on_import ? kOnlyImported : kNeverExecuted));
        if (run > 0 && !on_import) conclusive_.emplace(source.path, token.line);
      }
    }
  }

  void screen_batch() {
    std::vector<LineEdit> edits;
    for (auto each = unscreened_.begin(); each != unscreened_.end() && edits.size() < kScreenBatch; ++each) {
      edits.push_back(each->second.edits[0]);
    }
    const std::vector<Screened> verdicts = screen_edits(sandbox_, problem_, edits, time_left(), stop_);
    if (verdicts.empty()) return ready_.merge(unscreened_);
    for (const Screened verdict : verdicts) {
      auto entry = unscreened_.extract(unscreened_.begin());
      const LineEdit& edit = entry.mapped().edits[0];
      ++trials_;
      if (verdict == Screened::invalid) continue;
      if (verdict == Screened::fails && conclusive_.contains({edit.path, edit.first_line})) continue;
      entry.key() *= verdict == Screened::passes ? HUGE_VAL
                     : verdict == Screened::slow ? kAfterSlow
                                                 : kAfterInconclusive;
      ready_.insert(std::move(entry));
    }
  }

  /// Tries a candidate for real, and leaves it in the files if it is accepted. One that validation would
  /// doubt waits until no other is left.
  bool holds(const CandidatePatch& candidate, bool is_last_resort) {
    if (options_.refused.contains(name_for(candidate))) return false;
    ++trials_;
    Trial trial(sandbox_.files(), candidate);
    if (!options_.targets_pass(std::min(trial_timeout_, time_left()))) return false;
    if (!is_last_resort && trial.leaves_name_unused()) {
      doubted_.push_back(candidate);
      return false;
    }
    if (options_.accept && !options_.accept()) return false;
    trial.keep();
    return true;
  }

  Sandbox& sandbox_;
  const SearchProblem& problem_;
  const SearchOptions& options_;
  std::stop_token stop_;
  SearchClock::time_point deadline_ = SearchClock::now() + options_.budget;
  Millis trial_timeout_{};
  Queue unscreened_;
  Queue ready_;
  std::vector<CandidatePatch> doubted_;
  /// The lines on which an edit that fails its screening would fail a real trial too.
  std::set<std::pair<std::string, std::size_t>> conclusive_;
  std::size_t trials_ = 0;
};

}  // namespace

SearchBid bid_search(SearchKind kind, const Mirror& mirror, const SearchProblem& problem) {
  const Suspects suspects = find_suspects(mirror, problem, {});
  const bool is_mutating = kind == SearchKind::mutate;
  std::vector<CandidatePatch> candidates =
      is_mutating ? likeliest_mutations(suspects) : reversions(mirror, problem, suspects, {});
  if (candidates.empty())
    return {.summary =
                is_mutating ? "There is no source code to edit." : "There is no recent change to undo."};
  std::ranges::stable_sort(candidates, std::greater(), &CandidatePatch::score);
  SearchBid bid;
  for (const CandidatePatch& candidate : candidates) {
    const std::string& path = candidate.edits[0].path;
    if (bid.files.size() == kMaxBidFiles || candidate.score < candidates[0].score / 4) break;
    if (std::ranges::find(bid.files, path) == bid.files.end()) bid.files.push_back(path);
  }
  // Most faults are neither one token nor one hunk, so even a strong lead promises little. A recent hunk
  // in code that the failures point to is the better sign.
  const double lead = std::min(1.0, candidates[0].score);
  bid.confidence = is_mutating ? 0.1 + 0.3 * lead : 0.05 + 0.65 * lead;
  bid.summary = fmt::format("Try up to {} {}, starting with {}", candidates.size(),
                            is_mutating ? "one-token edits" : "reversions", one_line(candidates[0].summary));
  return bid;
}

SearchOutcome run_search(SearchKind kind, const Mirror& mirror, Sandbox& sandbox,
                         const SearchProblem& problem, const SearchOptions& options,
                         const std::stop_token& stop) {
  return Searcher(sandbox, problem, options, stop).run(kind, mirror);
}

}  // namespace helix::workspace
