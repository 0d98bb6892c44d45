#include "workspace/validation/test_edits.hpp"

#include <algorithm>

#include "workspace/validation/strings.hpp"
#include "workspace/validation/test_paths.hpp"

namespace helix::workspace::validation {
namespace {

using TestFile = TestComparison::File;

constexpr std::size_t kMaxShownStatementBytes = 240;
/// Pairing is quadratic. Beyond this many comparisons in a file, an assertion that went counts as dropped.
constexpr std::size_t kMaxPairings = 200'000;

bool mentions_asserting(std::string_view text) {
  return contains_any(to_lower(text), {"assert", "expect", "should", "raises", "t.error", "t.fatal", "t.fail",
                                       "require.", "check", ">>>"});
}

bool is_assertion(const Source& source, const Statement& statement) {
  if (source.language == nullptr) {
    const std::string line = source.spelling(statement);
    return line.starts_with(">>>") || (is_code_path(source.path) && mentions_asserting(line));
  }
  const auto text = [&](std::size_t at) { return at < source.tokens.size() ? source.tokens[at].text : ""; };
  // In Go it is the condition before `t.Error` that asserts.
  if (!statement.tokens.empty() && text(statement.tokens.front()) == "if" &&
      &statement != &source.statements.back()) {
    const Statement& inner = *std::next(&statement);
    if (inner.depth > statement.depth &&
        starts_with_any(source.spelling(inner), {"t.Error", "t.Fatal", "t.Fail"}))
      return true;
  }
  return std::ranges::any_of(statement.tokens, [&](std::size_t at) {
    if (source.tokens[at].is_literal() || is_any(text(at - 1), {"def", "func", "fn", "function", "void"}))
      return false;
    const std::string word = to_lower(text(at));
    if (word == "assert" || word == "should") return !is_import(source.spelling(statement));
    if (word == "require") return text(at + 1) == ".";
    if (!is_any(text(at + 1), {"(", "!"})) return false;
    if (text(at - 1) == "." && text(at - 2) == "t")
      return !matches_any(word, {"run", "test", "parallel", "helper", "log*", "skip*", "cleanup", "tempdir",
                                 "setenv", "end", "plan", "name"});
    return matches_any(
        word, {"*assert*", "expect", "expect_*", "raises", "warns", "check*", "require*_*", "verify"});
  });
}

/// One statement of a test file, as the rules see it.
struct TestStep {
  const TestFile* file = nullptr;
  const Source* source = nullptr;
  std::size_t at = 0;
  std::size_t hunk = 0;
  std::string spelling;  ///< with a blank for each name that the code renames
  std::string shape;     ///< and for each value
  std::set<std::string> values;
  std::string scope;
  bool asserts = false;

  const Statement& statement() const { return source->statements[at]; }
  std::size_t line() const { return file->first_line + statement().line + 1; }
  std::string_view test() const {
    return statement().scope == kNowhere ? "" : source->definitions[statement().scope].name;
  }
};

TestStep step_of(const TestFile& file, const Source& source, std::size_t at,
                 const std::set<std::string>& renamed) {
  const Statement& statement = source.statements[at];
  TestStep step{&file, &source, at};
  step.scope = source.full_name(statement.scope);
  step.asserts = is_assertion(source, statement);
  step.spelling = source.spelling(statement);
  for (const std::size_t position : statement.tokens) {
    const Token& token = source.tokens[position];
    const std::string text = spelling_of(token);
    if (token.kind == TokenKind::name && renamed.contains(text))
      step.spelling = replace_all(step.spelling, text, "_");
    if (token.is_literal()) step.values.insert(text);
    step.shape += token.is_literal() ? "_" : text == "," ? "" : text;
  }
  return step;
}

std::ptrdiff_t count_tokens(const TestStep& step, Words patterns) {
  return std::ranges::count_if(step.statement().tokens, [&](std::size_t at) {
    return matches_any(step.source->tokens[at].text, patterns);
  });
}

/// The statement as it is written, on one line.
std::string as_written(const TestStep& step) {
  const Source& source = *step.source;
  std::string text;
  for (std::size_t line = step.statement().line; line <= source.last_line(step.statement()); ++line)
    text.append(text.empty() ? "" : " ").append(trim(source.lines[line]));
  return text;
}

/// Long statements are shown from a little before they differ.
Expectation expectation_of(const TestStep& was, const TestStep& is) {
  const std::string before = as_written(was);
  const std::string after = as_written(is);
  const auto same = static_cast<std::size_t>(std::ranges::mismatch(before, after).in1 - before.begin());
  const std::size_t from = same > kMaxShownStatementBytes / 2 ? same - kMaxShownStatementBytes / 4 : 0;
  const auto shown = [&](const std::string& text) {
    return (from > 0 ? "..." : "") + one_line(valid_utf8(text.substr(from)), kMaxShownStatementBytes);
  };
  return {is.source->path, is.line(), shown(before), shown(after)};
}

std::set<std::string_view> word_set(std::string_view text) {
  const auto words = words_in(text);
  return {words.begin(), words.end()};
}

std::ptrdiff_t likeness(const TestStep& a, const TestStep& b) {
  const auto words = word_set(a.spelling);
  return std::ranges::count_if(word_set(b.spelling), [&](auto word) { return words.contains(word); });
}

/// Whether an assertion looks at what another did: the first argument of `assertIs(a.key, b)`, as a whole.
bool has_subject_of(const TestStep& was, const TestStep& is) {
  const std::string_view subject = before(after(was.spelling, "("), ",");
  const std::string_view arguments = after(is.spelling, "(");
  return was.asserts && contains(was.spelling, ",") && !subject.empty() && arguments.starts_with(subject) &&
         starts_with_any(arguments.substr(subject.size()), {",", "("});
}

bool is_skip_mark(std::string_view spelling) {
  return matches_any(
      spelling, {"@*[Ss]kip*", "@*[Xx][Ff][Aa][Ii][Ll]*", "*@Ignore*", "*@Disabled*", "@*expectedFailure*",
                 "#\\[ignore*", "#\\[should_panic*", "pytestmark*", "#define assert*", "#define NDEBUG*"});
}

/// Whether a conditional skip mark of a test gives way to one of the same kind, with the same stated reason
/// and no new value. The runs show whether the test still counts here.
bool restates_skip(const TestStep& was, const TestStep& is) {
  return was.scope == is.scope && matches_any(was.spelling, {"@*skip[iI]f(*", "@*skipUnless(*"}) &&
         before(was.spelling, "(") == before(is.spelling, "(") && !is.values.empty() &&
         std::ranges::includes(was.values, is.values) &&
         count_tokens(is, {"or", "not", "True", "False"}) <=
             count_tokens(was, {"or", "not", "True", "False"});
}

bool is_way_out(std::string_view spelling) {
  return matches_any(spelling, {"return", "return[!a-zA-Z_0-9]*", "if*return*", "*.[Ss]kip*(*", "skip(*",
                                "*.xfail(*", "raise*Skip*", "*[Aa]ssume*(*", "GTEST_SKIP*", "*exit(*",
                                "*Exit(*", "exit", "exit *", "defer *recover*", "recover()*"});
}

bool is_guard(std::string_view spelling) {
  return matches_any(spelling,
                     {"if[!a-zA-Z_0-9]*", "try", "try[!a-zA-Z_0-9]*", "#if*", "with *suppress*", "/\\**"});
}

/// The rules for one file. `arrivals` counts the assertions that came in any file, by their spellings.
class TestFileRules {
 public:
  TestFileRules(const TestFile& file, const std::set<std::string>& renamed) : file_(file) {
    for (std::size_t hunk = 0; hunk < file.hunks.size(); ++hunk) {
      for (const std::size_t at : file.hunks[hunk].removed)
        went_.emplace_back(step_of(file, file.before, at, renamed)).hunk = hunk;
      for (const std::size_t at : file.hunks[hunk].added)
        came_.emplace_back(step_of(file, file.after, at, renamed)).hunk = hunk;
    }
    for (const Statement& statement : file.before.statements) {
      const std::string scope = file.before.full_name(statement.scope);
      old_scopes_.insert(scope);
      if (is_assertion(file.before, statement))
        old_assertions_.emplace(scope, file.before.spelling(statement));
    }
    for (std::size_t at = 0; at < file.after.definitions.size(); ++at)
      new_scopes_.insert(file.after.full_name(at));
  }

  const std::vector<TestStep>& came() const { return came_; }

  void apply(std::map<std::string, int>& arrivals, const std::set<std::string>& new_values,
             TestEdits& edits) {
    edits.has_news |= spellings(went_) != spellings(came_);
    if (!file_.before.text.empty()) find_disarming();
    for (const TestStep& step : went_) {
      if (is_widened_import(step)) continue;
      raise(TestEdit::changes);
      if (step.asserts && arrivals[step.spelling]-- > 0) continue;
      if (step.asserts) raise(TestEdit::disarms);
      if (const TestStep* heir = heir_of(step)) {
        rewrite(step, *heir, new_values, edits);
      } else if (step.asserts && (step.values.empty() || !std::ranges::includes(new_values, step.values))) {
        const std::size_t follows = file_.hunks[step.hunk].follows;
        loosen(follows == kNowhere ? 0 : file_.first_line + file_.after.statements[follows].line + 1,
               fmt::format("it drops the assertion `{}`", one_line(as_written(step))));
      }
    }
    if (file_.before.text != file_.after.text) edits.record(file_.after.path, grade_);
    std::ranges::move(loosenings_, std::back_inserter(edits.loosenings));
  }

 private:
  static std::vector<std::string_view> spellings(const std::vector<TestStep>& steps) {
    std::vector<std::string_view> all;
    for (const TestStep& step : steps) {
      if (!is_import(step.spelling)) all.emplace_back(step.spelling);
    }
    return all;
  }

  void raise(TestEdit grade) { grade_ = std::max(grade_, grade); }
  void loosen(std::size_t line, std::string reason) {
    raise(TestEdit::disarms);
    loosenings_.push_back({file_.after.path, line, std::move(reason)});
  }

  bool is_widened_import(const TestStep& step) const {
    return is_import(step.spelling) && std::ranges::any_of(came_, [&](const TestStep& other) {
             return other.hunk == step.hunk &&
                    std::ranges::includes(word_set(other.spelling), word_set(step.spelling));
           });
  }

  /// What took a statement's place in its test. An assertion may give way to any other in the same spot;
  /// elsewhere it must differ only in its values, or look at the same thing.
  const TestStep* heir_of(const TestStep& step) {
    const bool is_data = file_.after.language == nullptr;
    const bool is_renamed = is_data || !new_scopes_.contains(step.scope);
    const TestStep* best = nullptr;
    for (const TestStep& other : came_) {
      if (++pairings_ > kMaxPairings) break;
      const bool is_alike = other.shape == step.shape || has_subject_of(step, other);
      const bool is_near = other.hunk == step.hunk ? is_renamed || other.scope == step.scope
                                                   : !is_renamed && other.scope == step.scope && is_alike;
      if (!is_near || other.asserts != step.asserts || heirs_.contains(&other)) continue;
      const bool is_same_sort = is_data || other.shape == step.shape || restates_skip(step, other);
      if (step.asserts ? is_old_assertion(other.statement())
                       : other.spelling == step.spelling || !is_same_sort)
        continue;
      if (best == nullptr || likeness(step, other) > likeness(step, *best)) best = &other;
    }
    heirs_.insert(best);
    return best;
  }

  void rewrite(const TestStep& was, const TestStep& is, const std::set<std::string>& new_values,
               TestEdits& edits) {
    const Words alternatives{"or", "||"};
    if (was.asserts && count_tokens(is, alternatives) > count_tokens(was, alternatives))
      return loosen(is.line(), fmt::format("it gives the assertion `{}` another way to pass",
                                           one_line(as_written(was))));
    const Words exact{"==", "===", "is", "*[Ee]qual*", "toBe", "*_eq", "*_EQ", "*Is", "assertIsNone"};
    const auto is_kept = [&](const std::string& value) {
      return is.values.contains(value) || new_values.contains(value);
    };
    const bool has_less = !std::ranges::all_of(was.values, is_kept) ||
                          count_tokens(is, exact) < count_tokens(was, exact) ||
                          was.source->language == nullptr;
    if (!was.asserts && was.statement().defines && was.source->definitions[was.statement().scope].is_function)
      return;
    edits.rewrites.push_back(
        {expectation_of(was, is), std::string(is.test()), was.asserts && was.shape != is.shape && has_less});
  }

  bool is_old_assertion(const Statement& statement) const {
    return old_assertions_.contains(
        {file_.after.full_name(statement.scope), file_.after.spelling(statement)});
  }

  /// Whether an old assertion of the same test lies inside a statement, or else after it.
  bool has_old_assertion(const TestStep& step, bool inside) const {
    const Source& source = file_.after;
    for (const Statement& later : std::span(source.statements).subspan(step.at + 1)) {
      if (source.language == nullptr) {
        if (matches_any(source.spelling(later), {"def *", "*function *", "fun *", "it[ (]*", "}", "end"}))
          break;
        // Any line of a script may be a test.
        if (is_old_assertion(later) || source.path.ends_with(".sh")) return true;
      } else if (inside && later.begin >= step.statement().end) {
        break;
      } else if (later.scope == step.statement().scope && is_old_assertion(later)) {
        return true;
      }
    }
    return false;
  }

  void find_disarming() {
    if (!is_code_path(file_.after.path)) return;
    std::multiset<std::string> moved;
    for (const TestStep& step : went_) moved.insert(step.scope + step.shape);
    for (const TestStep& step : came_) {
      if (const auto old = moved.find(step.scope + step.shape); old != moved.end()) {
        moved.erase(old);
      } else if (const char* harm = harm_of(step)) {
        loosen(step.line(), fmt::format("`{}` {}", one_line(as_written(step), 80), harm));
      }
    }
    for (const char* mark : {"//go:build", "// +build"}) {
      if (contains(file_.after.text, mark) && !contains(file_.before.text, mark))
        loosen(0, "a new build constraint can leave its tests out");
    }
  }

  const char* harm_of(const TestStep& step) const {
    if (hooks_into_runner(step.spelling)) return "reaches into how tests are run";
    if (!old_scopes_.contains(step.scope)) return nullptr;
    if (std::ranges::any_of(went_, [&](const TestStep& old) { return restates_skip(old, step); }))
      return nullptr;
    const bool is_titled_skip =
        step.statement().defines && matches_any(step.spelling, {"*.skip(*", "*.todo(*", "x*(*"});
    if (is_skip_mark(step.spelling) || is_titled_skip) return "can keep an existing test from counting";
    if (step.statement().defines && hides_namesake(step)) return "hides an earlier definition";
    if (step.asserts) return nullptr;
    const bool cuts_short = is_guard(step.spelling)
                                ? has_old_assertion(step, true)
                                : is_way_out(step.spelling) && !step.statement().defines &&
                                      !step.statement().in_closure && has_old_assertion(step, false);
    return cuts_short ? "can keep existing assertions from judging" : nullptr;
  }

  /// In Python a second function or class of one name takes the place of the first.
  bool hides_namesake(const TestStep& step) const {
    const auto count = [&](const Source& source) {
      return std::ranges::count_if(source.statements, [&](const Statement& each) {
        return each.defines && source.definitions[each.scope].name == step.test() &&
               source.full_name(each.scope) == step.scope;
      });
    };
    return file_.after.is_python() && starts_with_any(step.spelling, {"def ", "async def ", "class "}) &&
           (step.statement().depth == 0 || step.test().starts_with("test")) &&
           count(file_.after) > count(file_.before);
  }

  const TestFile& file_;
  std::vector<TestStep> went_;
  std::vector<TestStep> came_;
  std::set<std::string> old_scopes_;
  std::set<std::string> new_scopes_{""};
  std::set<std::pair<std::string, std::string>> old_assertions_;  ///< scopes and spellings
  std::set<const TestStep*> heirs_;
  std::size_t pairings_ = 0;
  TestEdit grade_ = TestEdit::adds;
  std::vector<Doubt> loosenings_;
};

}  // namespace

void TestEdits::record(const std::string& path, TestEdit edit) {
  gravest = std::max(gravest, edit);
  if (edit > TestEdit::adds && std::ranges::count(files.names, path) == 0) files.add(path);
}

void TestComparison::add(const std::string& path, std::string before, std::string after,
                         const Language* language, std::size_t first_line) {
  files_.emplace_back(path, std::move(before), std::move(after), language, true).first_line = first_line;
}

void TestComparison::conclude(const std::set<std::string>& renamed, TestEdits& edits) const {
  std::deque<TestFileRules> all;
  std::map<std::string, int> arrivals;
  std::set<std::string> new_values;
  for (const File& file : files_) {
    for (const TestStep& step : all.emplace_back(file, renamed).came()) {
      arrivals[step.spelling] += step.asserts ? 1 : 0;
      // Several assertions may become one, in a loop over their values.
      // A number in another assertion is more likely chance.
      for (const std::string& value : step.values) {
        if (!step.asserts || value.ends_with('"')) new_values.insert(value);
      }
    }
  }
  for (TestFileRules& rules : all) rules.apply(arrivals, new_values, edits);
}

bool hooks_into_runner(std::string_view text) {
  return contains_any(text, {"def pytest_", "pytest_plugins", "autouse", "collect_ignore", "_pytest",
                             "def load_tests", "func TestMain"});
}

bool looks_like_tests(std::string_view text) {
  return mentions_asserting(text) || contains_any(text, {"def test", "pytest", "unittest", "testing", "test(",
                                                         "it(", "Test", "main(", "exit"});
}

}  // namespace helix::workspace::validation
