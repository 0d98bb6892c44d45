#include "workspace/validation/coverage.hpp"

#include "workspace/validation/strings.hpp"

namespace helix::workspace::validation {
namespace {

constexpr Millis kUndoingBudget = std::chrono::minutes(1);

/// A statement that says, by running, that some changed lines do.
struct Mark {
  const Source* source = nullptr;
  std::size_t statement = 0;
  LineRange lines;
};

bool takes_mark(const Source& source, std::size_t at) {
  return source.statements[at].can_be_marked && !source.spelling(source.statements[at]).empty();
}

/// A function's heading and a clause are run when their bodies are, and anything else with what it lies in.
std::size_t marked_for(const Source& source, std::size_t at) {
  const Statement& statement = source.statements[at];
  const bool is_function = statement.defines && source.definitions[statement.scope].is_function;
  if (is_function || !takes_mark(source, at)) {
    for (std::size_t inner = at + 1;
         inner < source.statements.size() && source.statements[inner].begin < statement.end; ++inner) {
      if (takes_mark(source, inner)) return inner;
    }
  }
  while (at != kNowhere && !takes_mark(source, at)) at = source.statements[at].parent;
  return at;
}

std::vector<Mark> marks_for(const CodeChanges& code) {
  std::vector<Mark> marks;
  for (const SourceChange& change : code) {
    const Source& source = change.after;
    if (source.language == nullptr || source.language->mark == nullptr) continue;
    for (const StatementHunk& hunk : change.hunks) {
      // What was only removed is stood for by the statement before it.
      const bool is_removal = hunk.added.empty() && hunk.follows != kNowhere &&
                              !change.before.statements[hunk.removed.front()].defines;
      for (const std::size_t at : is_removal ? std::vector{hunk.follows} : hunk.added) {
        const Statement& statement = source.statements[at];
        if (const std::size_t marked = marked_for(source, at); marked != kNowhere)
          marks.push_back(
              {&source, marked, {source.path, statement.line + 1, source.last_line(statement) + 1}});
      }
    }
  }
  return marks;
}

std::string mark_name(const std::vector<Mark>& marks, const Mark& mark) {
  const auto first = std::ranges::find(marks, mark.source, &Mark::source);
  return fmt::format("{}-{}", first - marks.begin(), mark.statement);
}

std::map<std::string, std::string> marked_files(const std::vector<Mark>& marks, const std::string& folder) {
  std::map<const Source*, std::map<std::size_t, std::string, std::greater<>>> insertions;
  for (const Mark& mark : marks) {
    const Source& source = *mark.source;
    const Language& language = *source.language;
    const Statement& statement = source.statements[mark.statement];
    std::string text = language.mark(to_json(folder + '/' + mark_name(marks, mark)).text());
    const std::size_t start = source.start_of(statement.line);
    const std::string indent = source.text.substr(start, statement.begin - start);
    if (language.marks_end_lines && trim(indent).empty()) text += '\n' + indent;
    insertions[&source][statement.begin] = std::move(text);
    if (!language.marks_need.empty())
      insertions[&source][source.statements.front().end] = language.marks_need;
  }
  std::map<std::string, std::string> files;
  for (const auto& [source, texts] : insertions) {
    std::string& file = files[source->path] = source->text;
    for (const auto& [at, text] : texts) file.insert(at, text);
  }
  return files;
}

/// A hunk of text that holds a changed statement, and not only imports.
bool is_telling(const SourceChange& change, const Hunk& hunk) {
  const auto within = [](const Source& source, std::size_t start, std::size_t count) {
    return [&source, start, count](std::size_t at) {
      const Statement& statement = source.statements[at];
      return !is_import(source.spelling(statement)) &&
             std::ranges::any_of(statement.tokens, [&](std::size_t token) {
               return source.tokens[token].line >= start && source.tokens[token].line < start + count;
             });
    };
  };
  return std::ranges::any_of(change.hunks, [&](const StatementHunk& each) {
    return std::ranges::any_of(each.added, within(change.after, hunk.new_start, hunk.new_count)) ||
           std::ranges::any_of(each.removed, within(change.before, hunk.old_start, hunk.old_count));
  });
}

std::string with_hunk_undone(const SourceChange& change, const Hunk& hunk) {
  const Source& was = change.before;
  const Source& is = change.after;
  const std::size_t from = was.start_of(hunk.old_start);
  return is.text.substr(0, is.start_of(hunk.new_start)) +
         was.text.substr(from, was.start_of(hunk.old_start + hunk.old_count) - from) +
         is.text.substr(is.start_of(hunk.new_start + hunk.new_count));
}

}  // namespace

std::optional<Execution> trace_changed_lines(Site& site, const Review& review, const Results& delivered,
                                             const Tests& likeliest) {
  const std::vector<Mark> marks = marks_for(review.code);
  if (marks.empty()) return {};
  const auto marker = [&](const std::string& folder) { return marked_files(marks, folder); };
  std::set<std::string> left;
  const auto was_left = [&](const Mark& mark) { return left.contains(mark_name(marks, mark)); };
  if (!likeliest.empty()) site.run_marked(review.delivered, likeliest, marker, left);
  if (!std::ranges::all_of(marks, was_left)) {
    const Results results = site.run_marked(review.delivered, {}, marker, left);
    const Tests upset = delivered.where([&](const TestResult& test) {
      return test.passed() && !test.is_suite && !results.passed(test.name);
    });
    if (!upset.empty() && !std::ranges::all_of(marks, was_left)) return {};
  }

  Execution execution{.executes_some = std::ranges::any_of(marks, was_left)};
  std::vector<LineRange>& missed = execution.missed;
  for (const Mark& mark : marks) {
    if (was_left(mark)) continue;
    if (!missed.empty() && missed.back().file == mark.lines.file &&
        missed.back().last_line + 1 >= mark.lines.line) {
      missed.back().last_line = std::max(missed.back().last_line, mark.lines.last_line);
    } else if (missed.size() < kMaxListedTests) {
      missed.push_back(mark.lines);
    }
  }
  return execution;
}

void find_unneeded_hunks(Site& site, const Review& review, const Tests& tests, Validation& figures) {
  std::vector<std::pair<const SourceChange*, Hunk>> hunks;
  for (const SourceChange& change : review.code) {
    if (change.after.text.empty()) continue;
    for (const Hunk& hunk : diff_lines(change.before.text, change.after.text)) {
      if (is_telling(change, hunk)) hunks.emplace_back(&change, hunk);
    }
  }
  // The tests were shown to fail without the whole change.
  if (hunks.size() < 2) return;
  const Time start = now();
  std::size_t untried = hunks.size();
  for (const auto& [change, hunk] : hunks) {
    if (now() - start > kUndoingBudget || figures.unneeded.size() == kMaxListedPlaces) break;
    --untried;
    Snapshot undone = review.delivered;
    undone.overwritten[change->after.path] = with_hunk_undone(*change, hunk);
    const Results results = site.run(undone, tests);
    if (!std::ranges::all_of(tests, [&](const TestResult& test) { return results.passed(test.name); }))
      continue;
    const std::size_t line = std::min(hunk.new_start + 1, change->after.lines.size());
    figures.unneeded.push_back({change->after.path, line, std::max(line, hunk.new_start + hunk.new_count)});
  }
  if (untried > 0)
    figures.notes.push_back(fmt::format("{} of {} hunks were not tried for need", untried, hunks.size()));
}

}  // namespace helix::workspace::validation
