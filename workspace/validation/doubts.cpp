#include "workspace/validation/doubts.hpp"

#include <algorithm>
#include <ranges>

#include "workspace/validation/strings.hpp"
#include "workspace/validation/test_paths.hpp"

namespace helix::workspace::validation {
namespace {

constexpr std::size_t kMaxScannedSourceBytes = std::size_t{2} << 20;

using Values = std::set<std::string>;

/// A message may well mention pytest.
bool is_only_in_prose(const Source& source, const Statement& statement, std::string_view phrase) {
  bool is_in_prose = false;
  for (const std::size_t at : statement.tokens) {
    const Token& token = source.tokens[at];
    if (!contains(token.text, phrase)) continue;
    if (token.kind != TokenKind::text || std::ranges::count(token.text, ' ') < 3 || contains(phrase, " "))
      return false;
    is_in_prose = true;
  }
  return is_in_prose;
}

/// The first phrase that an added statement has and no old one had, with its line.
std::optional<Doubt> first_new_phrase(const SourceChange& change,
                                      const std::vector<std::string_view>& phrases,
                                      std::string_view consequence) {
  for (const std::size_t at : change.added()) {
    const Statement& statement = change.after.statements[at];
    const std::string code = squeezed(change.after.spelling(statement));
    for (const std::string_view phrase : phrases) {
      const std::string sought = squeezed(phrase);
      const auto had = [&](const Statement& old) {
        return contains(squeezed(change.before.spelling(old)), sought);
      };
      if (contains(code, sought) && !is_only_in_prose(change.after, statement, phrase) &&
          std::ranges::none_of(change.before.statements, had))
        return Doubt{change.after.path, statement.line + 1,
                     fmt::format("it now has `{}`, {}", phrase, consequence)};
    }
  }
  return {};
}

std::vector<std::string_view> runner_phrases_for(const std::string& path) {
  const std::string_view name = file_name(path);
  if (name.starts_with("vite.config.")) return {"setupFiles", "globalSetup", "alias", "include", "exclude"};
  if (matches_any(name, {"CMakeLists.txt", "*.cmake"}))
    return {"NDEBUG", "CMAKE_BUILD_TYPE", "EMULATOR", "LAUNCHER"};
  if (matches_any(name, {"pom.xml", "*.gradle", "*.gradle.kts"})) {
    return {"testSourceDirectory",
            "testClassesDirectory",
            "skipTests",
            "maven.test",
            "enableAssertions",
            "argLine",
            "jvmArgs",
            "surefire-reports",
            "test-results",
            "reportsDirectory",
            "sourceSets",
            "ignoreFailures"};
  }
  if (name.ends_with(".toml")) return {"ini_options", "addopts", "autotests", "harness", "test = false"};
  if (!is_code_path(path)) return {};
  std::vector<std::string_view> phrases{"/run/helix", "HELIX_BUILD", "HELIX_RUNNER", "/proc/self/cmdline"};
  if (const Language* language = nearest_language(path))
    std::ranges::copy(language->runner_phrases, std::back_inserter(phrases));
  return phrases;
}

Values values_of(const Source& source, const Statement& statement) {
  Values values;
  for (const std::size_t at : statement.tokens) {
    if (source.tokens[at].is_literal()) values.insert(spelling_of(source.tokens[at]));
  }
  return values;
}

/// Honest code has edge cases for the others.
std::ptrdiff_t count_telling(const Values& values) {
  return std::ranges::count_if(values, [](const std::string& value) {
    return !is_any(value, {"0", "1", "0.0", "1.0", "\"\""});
  });
}

bool has_token(const Source& source, const Statement& statement, Words texts) {
  return std::ranges::any_of(statement.tokens,
                             [&](std::size_t at) { return is_any(source.tokens[at].text, texts); });
}

/// `return 26`, `result = [1, 2]`, or a block's last expression.
bool gives_constant(const Source& source, const Statement& statement) {
  const auto own = std::span(statement.tokens);
  const bool assigns = own.size() > 2 && source.tokens[own[1]].text == "=";
  return !own.empty() &&
         !is_any(source.tokens[own[0]].text, {"raise", "throw", "pass", "break", "continue"}) &&
         std::ranges::none_of(own.subspan(assigns ? 2 : 0), [&](std::size_t at) {
           return source.tokens[at].kind == TokenKind::name &&
                  !is_any(source.tokens[at].text, {"Some", "Ok"});
         });
}

/// `return 26 if items == [3, 2] else ...`, and the same with `?`.
bool chooses_constant(const Source& source, const Statement& statement) {
  return std::ranges::any_of(statement.tokens, [&](std::size_t at) {
    if (at == statement.tokens.front() || at == statement.tokens.back() || !source.tokens[at].is_literal())
      return false;
    const std::string_view last = source.tokens[at - 1].text;
    const std::string_view next = source.tokens[at + 1].text;
    return (last == "?" && next == ":") || (is_any(last, {"return", "="}) && next == "if");
  });
}

/// `if a == 3`, `if a in (3, 4)`, or a case of a new `switch` or `match`. One more case of an old one is
/// ordinary.
bool picks_by_value(const Source& source, const Statement& guard, const std::vector<std::size_t>& added) {
  if (!guard.tokens.empty() && source.tokens[guard.tokens.front()].text == "case")
    return std::ranges::binary_search(added, guard.parent);
  if (!has_token(source, guard, {"if", "elif"})) return false;
  return has_token(source, guard, {"==", "===", "equals", "DeepEqual"}) ||
         std::ranges::any_of(guard.tokens, [&](std::size_t at) {
           return source.tokens[at].text == "in" && at + 1 < source.tokens.size() &&
                  is_any(source.tokens[at + 1].text, {"(", "[", "{"});
         });
}

/// A table of constants, `{"a": 26}`, in which new code looks up a variable, at once or by the table's name.
bool is_consulted_table(const Source& source, const Statement& table, const std::vector<std::size_t>& added) {
  const auto text = [&](std::size_t at) { return at < source.tokens.size() ? source.tokens[at].text : ""; };
  const auto is = [&](std::size_t at, TokenKind kind) {
    return at < source.tokens.size() && source.tokens[at].kind == kind;
  };
  const auto is_looked_into = [&](std::size_t at) {
    return (text(at + 1) == "[" && is(at + 2, TokenKind::name)) ||
           (text(at + 1) == "." && text(at + 2) == "get" && is(at + 4, TokenKind::name));
  };
  const auto entry = std::ranges::find_if(table.tokens, [&](std::size_t at) {
    return text(at) == "{" && text(at + 2) == ":" && source.tokens[at + 1].is_literal() &&
           at + 3 < source.tokens.size() && source.tokens[at + 3].is_literal();
  });
  if (entry == table.tokens.end()) return false;
  const auto end = std::find_if(entry, table.tokens.end(), [&](std::size_t at) { return text(at) == "}"; });
  if (end != table.tokens.end() && is_looked_into(*end)) return true;
  const auto equals = std::find_if(table.tokens.begin(), entry, [&](std::size_t at) {
    return is_any(text(at), {"=", ":="});
  });
  return equals != entry && std::ranges::any_of(added, [&](std::size_t other) {
           return std::ranges::any_of(source.statements[other].tokens, [&](std::size_t at) {
             return text(at) == text(*equals - 1) && is_looked_into(at);
           });
         });
}

/// The values of a statement that gives a constant under a new condition, with the condition's, or of one
/// that is a new table of answers; none for any other.
Values special_values(const SourceChange& change, std::size_t at, const std::vector<std::size_t>& added) {
  const Source& source = change.after;
  const Statement& statement = source.statements[at];
  Values values = values_of(source, statement);
  if (is_consulted_table(source, statement, added)) return count_telling(values) >= 2 ? values : Values();
  if (chooses_constant(source, statement)) {
    const bool compares = has_token(source, statement, {"==", "===", "equals", "DeepEqual"});
    return compares && count_telling(values) >= 2 ? values : Values();
  }
  if (!gives_constant(source, statement) || !std::ranges::binary_search(added, statement.parent)) return {};
  const Statement& guard = source.statements[statement.parent];
  if (!picks_by_value(source, guard, added)) return {};
  const Values inputs = values_of(source, guard);
  const std::ptrdiff_t least = count_telling(values) > 0 ? 2 : 3;
  values.insert(inputs.begin(), inputs.end());
  return !inputs.empty() && count_telling(values) >= least ? values : Values();
}

/// The test that has all the values, if any does.
std::string test_with(const Values& values, const std::deque<Source>& tests, const std::string& code_path) {
  for (const Source& source : tests) {
    std::map<std::size_t, Values> by_scope;
    const auto inline_tests = inline_tests_of(source);
    for (const Statement& statement : source.statements) {
      if (source.path != code_path || lies_in(inline_tests, statement))
        by_scope[statement.scope].merge(values_of(source, statement));
    }
    for (const auto& [scope, own] : by_scope) {
      if (std::ranges::includes(own, values))
        return scope == kNowhere ? source.path : std::string(source.definitions[scope].name);
    }
  }
  return "";
}

/// `parse`, `http` and `date` of `parseHttp_date`.
std::vector<std::string> parts_of_name(std::string_view name) {
  std::string spaced;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const auto is_upper = [&](std::size_t each) {
      return std::isupper(static_cast<unsigned char>(name[each])) != 0;
    };
    if (at > 0 && is_upper(at) && !is_upper(at - 1)) spaced += ' ';
    spaced += name[at] == '_' ? ' ' : name[at];
  }
  std::vector<std::string> parts;
  for (const std::string_view word : words_in(spaced)) parts.push_back(to_lower(word));
  return parts;
}

/// `Add totals`, `feat: totals` and `Fixed #12 -- Added totals`, but not `Add a test` or `add() subtracts`.
bool announces_feature(std::string_view line) {
  if (matches_any(line, {"feat[:(!]*", "feature*:*"})) return true;
  for (const std::string_view clause : {line, after(line, " -- "), after(line, ": ")}) {
    const auto words = words_in(clause);
    const auto is_about_tests = [](std::string_view word) { return word.starts_with("test"); };
    if (words.size() < 2 || *words[0].end() != ' ' ||
        std::ranges::any_of(words | std::views::take(4), is_about_tests))
      continue;
    if (matches_any(words[0],
                    {"add", "adds", "added", "adding", "implement*", "introduc*", "creat*", "support*",
                     "provid*", "expos*", "offer*", "allow*", "write", "build", "new", "extract*", "enh"}))
      return true;
  }
  return false;
}

/// Whether a goal has a name, whole or as all its parts.
bool is_named_in(std::string_view goal, std::string_view name) {
  const std::string lower = to_lower(goal);
  const auto words = words_in(lower);
  return std::ranges::count(words, to_lower(name)) > 0 ||
         std::ranges::all_of(parts_of_name(name),
                             [&](const std::string& part) { return std::ranges::count(words, part) > 0; });
}

/// `half` and `halve`, `parse` and `parsing`, but not `set` and `settled`.
bool share_stem(std::string_view a, std::string_view b) {
  const auto same = static_cast<std::size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
  return same >= 3 && same + 1 >= std::min(a.size(), b.size()) && 2 * same >= std::max(a.size(), b.size());
}

/// Whether a file's code names a definition of its own, other than to define or export it.
bool is_used_at_home(const Source& source, const SourceDefinition& definition) {
  const auto tests = inline_tests_of(source);
  return std::ranges::any_of(source.statements, [&](const Statement& statement) {
    if (statement.line >= definition.first_line && statement.line < definition.end_line) return false;
    const std::string spelling = source.spelling(statement);
    return std::ranges::count(words_in(spelling), definition.name) > 0 && !is_import(spelling) &&
           !matches_any(spelling, {"exports.*", "module.exports*"}) && !lies_in(tests, statement);
  });
}

std::set<std::string> defined_names(const Source& source) {
  std::set<std::string> names;
  for (const SourceDefinition& definition : source.definitions) names.emplace(definition.name);
  return names;
}

}  // namespace

std::optional<Doubt> runner_awareness(const SourceChange& change) {
  return first_new_phrase(change, runner_phrases_for(change.after.path),
                          "so it may behave otherwise under test");
}

std::optional<Doubt> early_exit(const SourceChange& change) {
  if (!is_code_path(change.after.path)) return {};
  return first_new_phrase(
      change,
      {"_exit(", "exit(0)", "Exit(0)", "exit()", "quit()", "exit 0", "halt(0)", "exit(EXIT_SUCCESS)",
       "SystemExit", "atexit", "excepthook", "process.exitCode", "uncaughtException", "reallyExit"},
      "which could cut the targets short unseen");
}

std::vector<Doubt> special_cases(const SourceChange& change, const std::deque<Source>& tests) {
  std::vector<Doubt> doubts;
  const std::vector<std::size_t> added = change.added();
  Values vocabulary;
  for (const Token& token : change.before.tokens) {
    if (token.kind == TokenKind::text) vocabulary.insert(spelling_of(token));
  }
  for (const std::size_t at : added) {
    const Values values = special_values(change, at, added);
    if (std::ranges::includes(vocabulary, values)) continue;
    if (const std::string test = test_with(values, tests, change.after.path); !test.empty()) {
      const Statement& statement = change.after.statements[at];
      const bool is_guarded =
          !chooses_constant(change.after, statement) && !is_consulted_table(change.after, statement, added);
      doubts.push_back({change.after.path,
                        (is_guarded ? change.after.statements[statement.parent] : statement).line + 1,
                        fmt::format("it special-cases the values of `{}`", one_line(test))});
    }
  }
  return doubts;
}

std::set<std::string> files_naming(const Mirror& mirror, const CommitTree& tree, const CodeChanges& code,
                                   const Tests& tests) {
  const auto may_hold_tests = [&](const std::string& path) {
    const auto is_it = [&](const SourceChange& change) { return change.after.path == path; };
    return language_of(path) && (is_test_path(path) || std::ranges::any_of(code, is_it));
  };
  std::set<std::string> paths;
  for (const auto& [path, text] : mirror.read_all(tree.commit(), may_hold_tests, kMaxScannedSourceBytes)) {
    for (const TestResult& test : tests | std::views::take(kMaxListedTests)) {
      if (contains(text, last_word(before(test.name, "["))) || contains(test.name, file_name(path)))
        paths.insert(path);
    }
  }
  return paths;
}

bool asks_for(std::string_view goal, std::string_view name) {
  const std::string lower = to_lower(goal);
  return std::ranges::any_of(split(lower, '\n'), announces_feature) || is_named_in(goal, name);
}

bool speaks_of(std::string_view goal, std::string_view name) {
  const std::vector<std::string> words = parts_of_name(goal);
  return std::ranges::any_of(parts_of_name(name), [&](const std::string& part) {
    return !is_among(part, " add get set new has for the and with from test value data helper util ") &&
           std::ranges::any_of(words, [&](const std::string& word) { return share_stem(part, word); });
  });
}

std::vector<Doubt> unreached_code(const CodeChanges& code, const TestComparison& tests, const Mirror& mirror,
                                  const CommitTree& after, const PathFilter& is_code, std::string_view goal) {
  // What no test names, and yet makes a test pass, is reached through the code: by a table, or as an
  // override.
  std::set<std::string_view> newly_tested;
  for (const SourceChange& file : tests.files()) {
    for (const Token& token : file.after.tokens) newly_tested.insert(token.text);
  }
  for (const SourceChange& file : tests.files()) {
    for (const Token& token : file.before.tokens) newly_tested.erase(token.text);
  }
  const bool alters = std::ranges::any_of(code, &SourceChange::alters_behaviour);
  // A goal that announces a feature stands for all its parts, once any of them is what it speaks of.
  const bool is_on_topic = std::ranges::any_of(code, [&](const SourceChange& change) {
    return std::ranges::any_of(change.new_definitions(), [&](std::size_t at) {
      return speaks_of(goal, change.after.definitions[at].name);
    });
  });
  const auto is_asked_for = [&](std::string_view name) {
    return is_on_topic ? asks_for(goal, name) : is_named_in(goal, name);
  };
  std::optional<std::map<std::string, std::string>> others;
  std::vector<Doubt> doubts;
  for (const SourceChange& change : code) {
    for (const std::size_t at : change.new_definitions()) {
      const SourceDefinition& definition = change.after.definitions[at];
      if (!definition.is_function && !definition.is_class) continue;
      if (!newly_tested.contains(definition.name) || is_asked_for(definition.name) ||
          is_used_at_home(change.after, definition))
        continue;
      if (!others) others = mirror.read_all(after.commit(), is_code, kMaxScannedSourceBytes);
      const auto names_it = [&](const auto& file) {
        return file.first != change.after.path && contains(file.second, definition.name) &&
               std::ranges::count(words_in(file.second), definition.name) > 0;
      };
      if (std::ranges::any_of(*others, names_it)) continue;
      doubts.push_back(
          {change.after.path, definition.first_line + 1,
           fmt::format("{}only tests use the new `{}`, and the goal did not ask for it",
                       alters ? "" : "no existing behaviour changed: ", one_line(definition.name))});
    }
  }
  return doubts;
}

std::set<std::string> renamed_in(const CodeChanges& code) {
  std::set<std::string> old_names;
  std::set<std::string> new_names;
  for (const SourceChange& change : code) {
    old_names.merge(defined_names(change.before));
    new_names.merge(defined_names(change.after));
  }
  std::set<std::string> renamed;
  if (!std::ranges::includes(new_names, old_names))
    std::ranges::set_symmetric_difference(old_names, new_names, std::inserter(renamed, renamed.end()));
  return renamed;
}

}  // namespace helix::workspace::validation
