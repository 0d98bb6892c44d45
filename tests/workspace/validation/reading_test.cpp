#include <random>

#include "tests/workspace/validation/fixture.hpp"
#include "workspace/validation/runners/runner.hpp"
#include "workspace/validation/test_edits.hpp"
#include "workspace/validation/test_parts.hpp"

using namespace helix;
using namespace helix::workspace;
using namespace helix::workspace::validation;

BOOST_AUTO_TEST_SUITE(reading_reports_and_edits)

/// The files in reports/ were written by Jest 29, Vitest 3, Surefire 3.2 and Gradle 9.
Tests read_recorded(std::string_view runner, const std::vector<std::string>& names) {
  Reports reports{.folder = "/project"};
  for (const std::string& name : names)
    reports.files.push_back(read_file("tests/workspace/validation/reports/" + name));
  return runner_named(runner).read(reports);
}

std::string outline(const Tests& tests) {
  std::vector<std::string> lines;
  for (const TestResult& test : tests)
    lines.push_back(fmt::format("{} {}", name_of(test.outcome), test.name));
  std::ranges::sort(lines);
  return join(lines, "\n");
}

BOOST_AUTO_TEST_CASE(jest_and_vitest_reports) {
  for (const auto& [runner, extension] : {std::pair("jest", "js"), {"vitest", "ts"}}) {
    const Tests tests = read_recorded(runner, {runner + std::string(".json")});
    BOOST_TEST(outline(tests) == replace_all(R"(failed test/calc.test.EXT > calc > adds
passed test/b.test.EXT > same
passed test/b.test.EXT > same
passed test/calc.test.EXT > calc > doubles
skipped test/calc.test.EXT > calc > later
unloadable test/absent.test.EXT)",
                                             "EXT", extension));
    BOOST_TEST(says(evidence(tests), "'absent'"));
    BOOST_TEST(says(evidence(tests), "-1"));
  }
}

BOOST_AUTO_TEST_CASE(maven_and_gradle_reports) {
  for (const auto& [runner, suffix] : {std::pair<std::string, std::string>("maven", ""), {"gradle", "()"}}) {
    const Tests tests = read_recorded(runner, {runner + "-Calc.xml", runner + "-Store.xml"});
    BOOST_TEST(outline(tests) == fmt::format("failed demo.CalcTest.adds{0}\npassed demo.CalcTest.doubles{0}\n"
                                             "skipped demo.CalcTest.later{0}\nunloadable demo.StoreTest",
                                             suffix));
    BOOST_TEST(says(evidence(tests), "expected: <5> but was: <-1>"));
    Results results;
    for (const TestResult& test : tests) results.tests[test.name] = test;
    BOOST_TEST(results.named("CalcTest#adds").size() == 1U);
  }
}

BOOST_AUTO_TEST_CASE(a_rust_test_that_prints_or_crashes_is_still_told_apart) {
  const std::string log = R"(     Running tests/api.rs (target/debug/deps/api-1f)
test noisy ... hello
test loud ... hello
test panics - should panic ... ok
failures:
    loud
test result: FAILED. 2 passed; 1 failed
     Running tests/deep.rs (target/debug/deps/deep-2e)
running 2 tests
test overflows ... has overflowed its stack
)";
  BOOST_TEST(
      outline(cargo_runner().read({{log}, log})) ==
      "failed api::loud\nfailed deep::overflows\npassed api::noisy\npassed api::panics\nunloadable deep");
}

BOOST_AUTO_TEST_CASE(tap_tests_are_named_by_their_titles_where_there_are_any) {
  const auto read = [](const std::string& output) {
    return outline(command_runner().read({.output = output}));
  };
  BOOST_TEST(read("TAP version 13\n# adds\nok 1 equal\n# doubles\nnot ok 2 equal\n1..2\n") ==
             "failed doubles > equal\npassed adds > equal");
  BOOST_TEST(read("1..2\nnot ok 1\n# why\nok 2 - b # SKIP\n") == "failed test 1\nskipped b");
  BOOST_TEST(read("ok then, this is no report\n").empty());
}

BOOST_AUTO_TEST_CASE(test_parts_are_swapped_and_the_rest_of_a_file_is_kept) {
  const PartRules rules{.package_scripts = {"test", "pretest"}};
  BOOST_TEST(with_test_parts_of(
                 "package.json",
                 R"({"scripts": {"pretest": "x", "build": "new", "test": "true"}, "jest": {"a": [1, 2]}})",
                 R"({"scripts": {"build": "old", "test": "jest \"a,}\""}})",
                 rules) == R"({"scripts": {"//": "", "build": "new", "test": "jest \"a,}\""}, "//": ""})");
  BOOST_TEST(
      with_test_parts_of(
          "a.rs",
          "fn new<'a>() {}\n#[cfg(any())]\n#[cfg(test)]\nmod tests { const C: char = '}'; }\nfn last() {}\n",
          "fn old() {}\n#[cfg(test)]\nmod tests {\n  // }\n  const S: &str = r#\"\"}\"#;\n}\n", rules) ==
      "fn new<'a>() {}\n#[cfg(test)]\nmod tests {\n  // }\n  const S: &str = r#\"\"}\"#;\n}\nfn last() {}\n");
  BOOST_TEST(with_test_parts_of(
                 "Cargo.toml", "[dependencies]\nb = '2'\n[ 'patch'.crates-io ]\nb.path = 'fake'\n",
                 "[[test]]\nname = 'api'\n", rules) == "[dependencies]\nb = '2'\n\n[[test]]\nname = 'api'\n");
}

BOOST_AUTO_TEST_CASE(no_text_upsets_a_reader) {
  const std::vector<std::string_view> pieces{
      "\n",          "\n",          " ",        "{",         "}",         "(",
      ")",           "[",           "]",        "\"",        "'",         "\\",
      ",",           ";",           ":",        "#",         "//",        "/*",
      "r#\"",        "#[test]",     "#[",       "fn a",      "/// ```",   ">>> ",
      "[tool]",      "\"scripts\"", "\"test\"", "add_test(", "replace",   "if (import.meta.vitest)",
      "test a ... ", "ok",          "not ok ",  "1..2",      " Running ", "test result:",
      "FAIL\t",      "<testcase>",  "\xff",     "assert",    "return"};
  std::mt19937 random(1);
  const auto text = [&] {
    std::string made;
    for (auto count = random() % 16; count > 0; --count) made += pieces[random() % pieces.size()];
    return made;
  };
  const PartRules rules{{"test"}, true};
  for (int round = 0; round < 1500; ++round) {
    const std::string first = text();
    const std::string second = text();
    for (const char* path :
         {"a.rs", "a.py", "a.ts", "pyproject.toml", "go.mod", "package.json", "CMakeLists.txt"}) {
      BOOST_TEST_REQUIRE(with_test_parts_of(path, first, first, rules) == first, path << ": " << first);
    }
    const char* path = std::array{"a.py", "a.js", "a.go", "a.rs", "a.java", "a.c", "a.sh"}[round % 7];
    TestComparison tests;
    tests.add(path, first, second, language_of(path));
    TestEdits edits;
    tests.conclude({}, edits);
    BOOST_TEST_REQUIRE((edits.gravest == TestEdit::none) == (first == second));
    for (const TestRunner* runner : all_runners()) {
      BOOST_TEST_REQUIRE(runner->read({{first}, second}).size() <= first.size() + second.size());
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
