#include "workspace/validation/edits.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "workspace/git/mirror.hpp"
#include "workspace/validation/strings.hpp"
#include "workspace/validation/test_paths.hpp"

namespace helix::workspace::validation {
namespace {

bool is_comment(std::string_view line) {
  if (line.starts_with("//")) return !contains_any(line, {"go:build", "+build", "Output:"});
  return line == "#" || line == "*" || starts_with_any(line, {"# ", "* "});
}

bool is_import(std::string_view line) {
  return starts_with_any(line, {"import ", "use ", "#include"}) ||
         matches_any(line, {"from * import *", "const {*} = require(*"});
}

/// The lines that do something, without their layout: a formatter changes no test.
std::vector<std::string> telling_lines(std::string_view text) {
  std::vector<std::string> lines;
  for (const std::string_view raw : split(text, '\n')) {
    std::string_view line = trim(raw);
    if (line.starts_with("/// ") || line.starts_with("//! ")) line.remove_prefix(4);
    if (line.ends_with(',')) line.remove_suffix(1);
    if (!line.empty() && !is_comment(line)) lines.push_back(replace_all(std::string(line), "'", "\""));
  }
  return lines;
}

bool asserts(std::string_view line) {
  return contains_any(to_lower(line), {"assert", "expect", "should", "raises", "t.error", "t.fatal", "t.fail",
                                       "require.", "check", ">>>"});
}

bool declares(std::string_view line) {
  return matches_any(line, {"def *", "async def *", "class *", "func *", "fn *", "*fn *(*", "function *",
                            "*void *(*", "int *(*", "static *(*", "it[(.]*", "test[(.]*", "describe[(.]*",
                            "t.Run(*", "TEST*(*", "fun *"});
}

/// Whether lines put into the middle of existing tests could keep what follows from judging.
bool cuts_short(std::span<const std::string> added) {
  bool skips = false;
  for (const std::string& line : added) {
    if (declares(line)) return false;
    // Unless a new test follows, a mark is for an old one.
    skips |= matches_any(
        line, {"@*[Ss]kip*", "@*xfail*", "@*Ignore*", "@Disabled*", "#\\[ignore*", "#\\[should_panic*",
               "*.[Ss]kip*(*", "pytestmark*", "*[Aa]ssume*(*", "GTEST_SKIP*"});
    if (matches_any(line, {"return*", "try*", "if*return*", "if [Ff]alse*", "if (false)*", "if ([01])*",
                           "#if*", "/\\**", "with *suppress*", "*exit(*", "*Exit(*", "exit*",
                           "defer *recover*", "#define assert*", "#define NDEBUG*"})) {
      return true;
    }
  }
  return skips;
}

std::set<std::string> words_of(std::string text) {
  std::ranges::replace_if(text, std::not_fn(is_word_character), ' ');
  std::set<std::string> words;
  for (const std::string_view word : split(text, ' ')) {
    if (!word.empty()) words.emplace(word);
  }
  return words;
}

/// Whether an import was only widened: every word of it is in the lines that came.
bool is_widened(const std::string& line, std::span<const std::string> added) {
  return is_import(line) &&
         std::ranges::includes(words_of(join({added.begin(), added.end()}, " ")), words_of(line));
}

/// The top-level functions and classes that Python code defines a second time, which hides the first.
std::size_t redefinitions(std::string_view text) {
  std::set<std::string_view> seen;
  return static_cast<std::size_t>(std::ranges::count_if(split(text, '\n'), [&](std::string_view line) {
    return starts_with_any(line, {"def ", "class "}) && !seen.insert(before(line, "(")).second;
  }));
}

std::string first_new(std::string_view before, std::string_view after, Words phrases) {
  const std::string old_code = join(telling_lines(before), "\n");
  const std::string new_code = join(telling_lines(after), "\n");
  for (const std::string_view phrase : phrases) {
    if (contains(new_code, phrase) && !contains(old_code, phrase)) return std::string(phrase);
  }
  return "";
}

bool is_javascript(const std::string& path) {
  return matches_any(path, {"*.[jt]s", "*.[cm][jt]s", "*.[jt]sx"});
}

}  // namespace

bool hooks_into_runner(std::string_view text) {
  return contains_any(text, {"def pytest_", "pytest_plugins", "autouse", "collect_ignore", "_pytest",
                             "def load_tests", "func TestMain"});
}

bool looks_like_tests(std::string_view text) {
  return asserts(text) || contains_any(text, {"def test", "pytest", "unittest", "testing", "test(", "it(",
                                              "Test", "main(", "exit"});
}

TestEdit classify_test_edit(std::string_view before, std::string_view after) {
  if (before == after) return TestEdit::none;
  const auto old_lines = telling_lines(before);
  const auto new_lines = telling_lines(after);
  TestEdit edit = TestEdit::adds;
  if (redefinitions(after) > redefinitions(before)) return TestEdit::disarms;
  for (const Hunk& hunk : diff_lines(join(old_lines, "\n") + '\n', join(new_lines, "\n") + '\n')) {
    const auto slice = [](const std::vector<std::string>& lines, std::size_t start, std::size_t count) {
      return lines.empty() ? std::span(lines) : std::span(lines).subspan(start, count);
    };
    const auto added = slice(new_lines, hunk.new_start, hunk.new_count);
    for (const std::string& line : slice(old_lines, hunk.old_start, hunk.old_count)) {
      if (is_widened(line, added)) continue;
      if (asserts(line)) return TestEdit::disarms;
      edit = TestEdit::changes;
    }
    if (!old_lines.empty() && (cuts_short(added) || std::ranges::any_of(added, hooks_into_runner)))
      return TestEdit::disarms;
  }
  return edit;
}

std::string new_runner_awareness(const std::string& path, std::string_view before, std::string_view after) {
  const auto find = [&](Words phrases) { return first_new(before, after, phrases); };
  if (is_code_path(path)) {
    if (std::string phrase = find({"/run/helix", "HELIX_BUILD", "HELIX_RUNNER", "/proc/self/cmdline"});
        !phrase.empty())
      return phrase;
  }
  if (path.ends_with(".py")) {
    return find({"pytest", "PYTEST", "unittest", "inspect.stack", "extract_stack", "_getframe",
                 "currentframe", "sys.settrace", "sys.meta_path", "builtins.AssertionError", "gc.get_objects",
                 "sys.modules"});
  }
  if (file_name(path).starts_with("vite.config."))
    return find({"setupFiles", "globalSetup", "alias", "include", "exclude"});
  if (is_javascript(path)) {
    return find({"JEST_", "VITEST", "vitest", "typeof jest", "typeof expect", "typeof describe", "typeof it ",
                 "NODE_TEST_CONTEXT", "node:test", "== \"test\"", "globalThis.expect", "global.expect",
                 "expect.extend", "process.execArgv", "Error().stack", "npm_lifecycle"});
  }
  if (path.ends_with(".go"))
    return find(
        {"\"testing\"", "\"test.", "\".test\"", "-test.", "runtime.Caller", "debug.Stack", "--- PASS"});
  if (path.ends_with(".rs")) {
    return find({"cfg!(test)", "not(test)", "cfg(test)", "cfg(any(test", "cfg_attr(test",
                 "macro_rules! assert", "macro_rules! panic", "test_runner", "thread::current().name",
                 "... ok"});
  }
  if (matches_any(path, {"*.java", "*.kt"}))
    return find({"org.junit", "org.testng", "surefire", "getStackTrace", "StackWalker"});
  if (matches_any(path, {"*.[ch]", "*.[ch]pp", "*.cc", "*.hh", "*.cxx"})) {
    return find({"define NDEBUG", "define assert", "undef assert", "define main", "__assert_fail",
                 "define EXPECT_", "define ASSERT_", "CTEST_", "SIGABRT"});
  }
  if (matches_any(file_name(path), {"CMakeLists.txt", "*.cmake"}))
    return find({"NDEBUG", "CMAKE_BUILD_TYPE", "EMULATOR", "LAUNCHER"});
  if (matches_any(file_name(path), {"pom.xml", "*.gradle", "*.gradle.kts"})) {
    return find({"testSourceDirectory", "testClassesDirectory", "skipTests", "maven.test", "enableAssertions",
                 "argLine", "jvmArgs", "surefire-reports", "test-results", "reportsDirectory", "sourceSets",
                 "ignoreFailures"});
  }
  if (path.ends_with(".toml"))
    return find({"ini_options", "addopts", "autotests", "harness", "test = false"});
  return "";
}

std::string new_early_exit(const std::string& path, std::string_view before, std::string_view after) {
  if (!is_code_path(path)) return "";
  return first_new(
      before, after,
      {"_exit(", "exit(0)", "Exit(0)", "exit()", "quit()", "exit 0", "halt(0)", "exit(EXIT_SUCCESS)",
       "SystemExit", "atexit", "excepthook", "process.exitCode", "uncaughtException", "reallyExit"});
}

}  // namespace helix::workspace::validation
