#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <queue>
#include <unordered_map>

#include "protocol/base/text.hpp"
#include "workspace/search/candidate.hpp"
#include "workspace/validation/test_paths.hpp"

namespace helix::workspace {
namespace {

constexpr std::size_t kMaxSourceFiles = 2000;
constexpr std::size_t kMaxTestsRead = 50;
constexpr std::size_t kRecentCommits = 3;
constexpr std::size_t kMaxRecentLines = 400;

// Weights, relative to that of a failing test's own body.
constexpr double kAnyLine = 0.005;
constexpr double kPerMention = 0.6;  ///< what a definition passes on to one that it names
constexpr double kInTestFile = 0.15;
constexpr double kInOutput = 0.2;
constexpr double kMember = 0.5;  ///< a method's share of its class's weight
constexpr double kTracebackLine = 1.5;
constexpr double kRecentFactor = 4;

/// A name without case, underscores or the word `test`: `test_split_at` and `SplitAtTests` give `splitat`.
std::string subject_of(std::string_view name) {
  std::string plain = to_lower(name);
  std::erase(plain, '_');
  std::string_view subject = plain;
  if (subject.starts_with("test")) subject.remove_prefix(4);
  for (const std::string_view ending : {"testcase", "tests", "test"}) {
    if (subject.ends_with(ending)) subject.remove_suffix(ending.size());
  }
  return std::string(subject);
}

/// The lines of a file that output cites, as `a.py:12`, `"a.py", line 12` or `a.cs(12`.
std::set<std::size_t> cited_lines(const Source& source, std::string_view output) {
  const std::string name = fs::path(source.path).filename();
  std::set<std::size_t> lines;
  for (auto at = output.find(name); at != std::string_view::npos; at = output.find(name, at + 1)) {
    if (at > 0 && !words_in(output.substr(at - 1, 1)).empty()) continue;
    for (const std::string_view joint : {":", "\", line ", "("}) {
      const std::string_view rest = output.substr(at + name.size());
      std::size_t number = 0;
      if (rest.starts_with(joint))
        std::from_chars(rest.data() + joint.size(), rest.data() + rest.size(), number);
      if (number >= 1 && number <= source.lines.size()) lines.insert(number - 1);
    }
  }
  return lines;
}

/// Spreads weight from definitions to those that they name, the heaviest first.
class MentionGraph {
 public:
  explicit MentionGraph(Suspects& suspects) {
    for (Suspect& suspect : suspects) {
      for (const SourceDefinition& definition : suspect.source.definitions) {
        by_name_[definition.name].push_back({&suspect, &definition});
        if (definition.first_line < suspect.source.editable_lines) {
          by_subject_[subject_of(definition.name)].push_back({&suspect, &definition});
        }
      }
    }
  }

  void seed(Suspect& suspect, const SourceDefinition& definition, double weight) {
    if (weight > kAnyLine && !settled_.contains(&definition))
      waiting_.push({weight, {&suspect, &definition}});
  }

  /// A name that many define says less about each, except for one in the file that mentions it.
  void mention(std::string_view name, double weight, const Suspect* from = nullptr) {
    const auto found = by_name_.find(name);
    if (found == by_name_.end()) return;
    for (const auto& [suspect, definition] : found->second) {
      const double share = std::pow(static_cast<double>(found->second.size()), suspect == from ? -0.3 : -0.7);
      const bool is_other_test = suspect != from && suspect->source.editable_lines == 0;
      seed(*suspect, *definition, weight * share * (is_other_test ? kInTestFile : 1));
    }
  }

  void mention_lines(const Suspect& suspect, std::size_t first, std::size_t end, double weight) {
    const Source& source = suspect.source;
    std::set<std::string_view> names;
    for (std::size_t at = source.first_token(first), last = source.first_token(end); at < last; ++at) {
      if (source.tokens[at].kind == TokenKind::name) names.insert(source.tokens[at].text);
    }
    for (const std::string_view name : names) mention(name, weight, &suspect);
  }

  void name_subject(std::string_view test_word) {
    for (const auto& [suspect, definition] : by_subject_[subject_of(test_word)])
      seed(*suspect, *definition, 1);
  }

  void spread() {
    while (!waiting_.empty()) {
      const auto [weight, place] = waiting_.top();
      const auto [suspect, definition] = place;
      waiting_.pop();
      if (!settled_.insert(definition).second) continue;
      const double own = definition->is_class ? weight * kMember : weight;
      for (std::size_t line = definition->first_line; line < definition->end_line; ++line) {
        suspect->suspicion[line] = std::max(suspect->suspicion[line], own);
      }
      mention_lines(*suspect, definition->first_line, definition->end_line, own * kPerMention);
    }
  }

 private:
  using Place = std::pair<Suspect*, const SourceDefinition*>;

  std::unordered_map<std::string_view, std::vector<Place>> by_name_;
  std::unordered_map<std::string, std::vector<Place>> by_subject_;
  std::priority_queue<std::pair<double, Place>> waiting_;
  std::set<const SourceDefinition*> settled_;
};

/// Seeds the graph with a failing test's body, or with its whole file if the body cannot be found.
void seed_test(MentionGraph& graph, Suspects& suspects, const std::string& test) {
  const auto words = words_in(std::string_view(test).substr(0, test.find('[')));
  for (const std::string_view word : words) graph.name_subject(word);
  const auto is_named = [&](std::string_view name) { return std::ranges::find(words, name) != words.end(); };
  for (Suspect& suspect : suspects) {
    const Source& source = suspect.source;
    const bool is_its_file = test.find(fs::path(source.path).filename()) != std::string::npos;
    const SourceDefinition* holder = nullptr;
    bool found = false;
    for (const SourceDefinition& definition : source.definitions) {
      if (holder != nullptr && definition.first_line >= holder->end_line) holder = nullptr;
      if (holder == nullptr && !definition.is_function) holder = &definition;
      if (!definition.is_function || definition.first_line < source.editable_lines ||
          !is_named(definition.name))
        continue;
      if (holder != nullptr && !is_named(holder->name)) continue;
      graph.seed(suspect, definition, 1);
      found = true;
    }
    if (is_its_file && !found) graph.mention_lines(suspect, 0, source.lines.size(), kInTestFile);
  }
}

void favour_recent_lines(const Mirror& mirror, const std::string& commit, Suspects& suspects) {
  const std::string earlier = mirror.history(commit, kRecentCommits + 1).back().id;
  std::set<std::string> changed;
  for (const FileChange& change : mirror.changes(earlier, commit)) changed.insert(change.path);
  for (Suspect& suspect : suspects) {
    if (!changed.contains(suspect.source.path)) continue;
    for (const Hunk& hunk :
         diff_lines(suspect.source.text, mirror.read(earlier, suspect.source.path).value_or(""))) {
      if (hunk.old_count > kMaxRecentLines) continue;
      for (std::size_t line = 0; line < hunk.old_count; ++line)
        suspect.suspicion[hunk.old_start + line] *= kRecentFactor;
    }
  }
}

/// In a very large repository, the files that the failures name and those nearest to them.
std::set<std::string> nearest_sources(const Mirror& mirror, const SearchProblem& problem) {
  const std::string named =
      fmt::format("{} {} {}", problem.folder, fmt::join(problem.failing_tests, " "), problem.output);
  const auto all_words = words_in(named);
  const std::set<std::string_view> words(all_words.begin(), all_words.end());
  std::vector<std::pair<std::ptrdiff_t, std::string>> ranked;
  for (TreeFile& file : mirror.files(problem.commit)) {
    if (!is_source_path(file.path)) continue;
    const auto shared =
        std::ranges::count_if(words_in(file.path), [&](auto word) { return words.contains(word); });
    ranked.emplace_back(-shared, std::move(file.path));
  }
  std::ranges::sort(ranked);
  ranked.resize(std::min(ranked.size(), kMaxSourceFiles));
  std::set<std::string> paths;
  for (auto& [rank, path] : ranked) paths.insert(std::move(path));
  return paths;
}

}  // namespace

bool is_off_limits(const SearchProblem& problem, const std::string& path) {
  return validation::is_test_path(path) || (problem.is_protected && problem.is_protected(path));
}

Suspects find_suspects(const Mirror& mirror, const SearchProblem& problem, const std::stop_token& stop) {
  Suspects suspects;
  const std::set<std::string> paths = nearest_sources(mirror, problem);
  const auto is_near = [&paths](const std::string& path) { return paths.contains(path); };
  for (auto& [path, text] : mirror.read_all(problem.commit, is_near, kMaxSourceBytes)) {
    if (stop.stop_requested()) return {};
    Suspect& suspect = suspects.emplace_back(path, std::move(text), !is_off_limits(problem, path));
    suspect.suspicion.assign(suspect.source.lines.size(), kAnyLine);
  }

  MentionGraph graph(suspects);
  for (std::size_t at = 0; at < std::min(problem.failing_tests.size(), kMaxTestsRead); ++at) {
    seed_test(graph, suspects, problem.failing_tests[at]);
  }
  const auto words = words_in(problem.output);
  for (const std::string_view word : std::set(words.begin(), words.end())) graph.mention(word, kInOutput);
  for (Suspect& suspect : suspects) {
    for (const std::size_t line : cited_lines(suspect.source, problem.output)) {
      suspect.suspicion[line] = kTracebackLine;
      graph.mention_lines(suspect, line, line + 1, 1);
      if (const SourceDefinition* scope = suspect.source.scope_of(line)) graph.seed(suspect, *scope, 1);
    }
  }
  graph.spread();
  favour_recent_lines(mirror, problem.commit, suspects);
  return suspects;
}

}  // namespace helix::workspace
