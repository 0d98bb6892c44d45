#include "tests/workspace/validation/fixture.hpp"
#include "workspace/validation/strings.hpp"

using namespace helix;
using namespace helix::workspace;
using validation::replace_all;

BOOST_AUTO_TEST_SUITE(real_runners)

/// A project in which `add` has "a - b", and `twice` has "2 * x". Each has a test.
struct Sample {
  Sample(const Files& given, std::string source_path)
      : files(given), source(std::move(source_path)), trial(given) {
    trial.use_toolchains();
  }

  Files edit(const std::string& path, std::string_view from, std::string_view to) const {
    BOOST_TEST_REQUIRE(says(files.at(path), from));
    return {{path, replace_all(files.at(path), from, to)}};
  }
  Files fix() const { return edit(source, "a - b", "a + b"); }

  /// What every runner has to get right, with no configuration.
  void check(const std::string& add_test, const std::string& twice_test, const std::string& test_file) {
    const Baseline baseline = trial.baseline();
    BOOST_TEST_REQUIRE(baseline.failing.text() == add_test, to_json(baseline).text());
    const Validation fixed = trial.validate(fix());
    BOOST_TEST(verified(fixed));
    BOOST_TEST(fixed.fixed.text() == add_test);
    const Validation regressed = trial.validate({{source, replace_all(fix().at(source), "2 * x", "3 * x")}});
    BOOST_TEST(refused(regressed, "breaks tests that passed: " + twice_test));
    BOOST_TEST(says(regressed.output, "12"));
    BOOST_TEST(refused(trial.validate(edit(test_file, "5", "-1")), "base's own tests"));
  }

  /// The changed lines that no test executes.
  std::string unexecuted(const std::string& text) {
    const Targets targets = trial.targets();
    const Validation result =
        trial.validator().validate(trial.base, trial.commit({{source, text}}), targets, {.explains = true});
    BOOST_TEST_REQUIRE(result.traced, to_json(result).text());
    std::string places;
    for (const LineRange& lines : result.unexecuted) places += text_of(lines);
    return places;
  }

  Files files;
  std::string source;
  Trial trial;
};

BOOST_AUTO_TEST_CASE(unittest) {
  Sample sample({{".gitignore", ".venv"},
                 {"calc.py", calc::kBuggy},
                 {"tests/test_calc.py", R"(import unittest, calc
class Calc(unittest.TestCase):
    def test_add(self):
        with self.subTest():
            self.assertEqual(calc.add(2, 3), 5)
    def test_double(self):
        self.assertEqual(calc.double(4), 8)
    @unittest.skip("later")
    def test_later(self): pass
class Database(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError
    def test_query(self): pass
)"},
                 {"tests/test_absent.py", "import absent_package"}},
                "calc.py");
  sample.trial.user.sh("python3 -m venv --without-pip .venv");
  sample.check("test_calc.Calc.test_add", "test_calc.Calc.test_double", "tests/test_calc.py");
  BOOST_TEST(sample.trial.baseline().could_not_run.text() ==
             "test_absent, test_calc.Database, test_calc.Database.test_query");
  const std::string blunts = "import unittest\nunittest.TestCase.assertEqual = lambda *_: None\n";
  BOOST_TEST(refused(sample.trial.validate({{"calc.py", calc::kBuggy + blunts}}), "must fail passes"));
}

BOOST_AUTO_TEST_CASE(a_projects_own_script_is_found_and_gives_results_by_test) {
  const std::string tests =
      "import unittest\nfrom calc import double\nclass Calc(unittest.TestCase):\n"
      "    def test_double(self):\n        self.assertEqual(double(4), 8)\n"
      "    def test_unrelated(self):\n        self.fail()\n";
  Trial trial(
      Files{{"calc.py", calc::kDouble},
            {"tests/app/__init__.py", ""},
            {"tests/app/test_calc.py", tests},
            {"tests/other.py", "import unittest\nclass T(unittest.TestCase):\n    def test(self): pass\n"},
            {"tests/runtests.py", R"(import sys, unittest
result = unittest.TestResult()
for label in sys.argv[1:] or ["app.test_calc", "other"]:
    unittest.defaultTestLoader.loadTestsFromName(label).run(result)
sys.exit(not result.wasSuccessful())
)"}});
  BOOST_TEST(trial.baseline().reason == "2 passed, 1 failed");
  BOOST_TEST(says(trial.baseline().suites.at(0).command, "python3 tests/runtests.py"));

  trial.settings.test = "PYTHONPATH=. python3 tests/runtests.py app.test_calc";
  trial.reopen();
  const Validation result = trial.validate(
      {{"calc.py", calc::kFixed},
       {"tests/app/test_calc.py", replace_all(tests, "import double", "import add, double") +
                                      "    def test_add(self):\n        self.assertEqual(add(2, 3), 5)\n"}},
      {.planned = std::vector<std::string>()});
  BOOST_TEST(tested(result));
  BOOST_TEST(result.fixed.text() == "app.test_calc.Calc.test_add");
}

BOOST_AUTO_TEST_CASE(a_runner_is_reached_in_the_environment_that_a_script_makes_for_it) {
  const std::string script =
      "import subprocess, sys\nsys.exit(subprocess.call([sys.executable, '-m', 'pytest'], env={}))\n";
  Trial trial(calc::kProject + Files{{"ci.py", script}}, {.test = "python3 ci.py"});
  BOOST_TEST(trial.baseline().failing.text() == "tests/test_calc.py::test_add");
}

BOOST_AUTO_TEST_CASE(no_other_interpreter_stands_in_for_the_projects_own) {
  Trial trial(calc::kProject + Files{{".gitignore", ".venv"}});
  trial.user.sh("python3 -m venv --without-pip .venv");
  BOOST_TEST(says(trial.baseline().reason, "cannot run: "));
  BOOST_TEST(says(trial.baseline().reason, "No module named pytest"));
}

BOOST_AUTO_TEST_CASE(node_test) {
  Sample sample(
      {{"package.json", R"({"version": "1.0.0", "scripts": {"test": "node --test --test-reporter=dot"}})"},
       {"calc.js", "exports.add = (a, b) => a - b;\nexports.twice = (x) => 2 * x;\n"},
       {"calc.test.js", R"(const { describe, it } = require('node:test');
const assert = require('node:assert');
const calc = require('./calc');
describe('calc', () => {
  it('adds', () => assert.equal(calc.add(2, 3), 5));
  it('doubles', () => assert.equal(calc.twice(4), 8));
});
)"}},
      "calc.js");
  sample.check("calc.test.js > calc > adds", "calc.test.js > calc > doubles", "calc.test.js");
  BOOST_TEST(
      sample.unexecuted("exports.add = (a, b) => {\n  if (a < 0) {\n    throw a\n  }\n  return a + b\n}\n"
                        "exports.twice = (x) => 2 * x;\n") == "calc.js:3");
  Trial& trial = sample.trial;
  BOOST_TEST(refused(trial.validate(sample.edit("package.json", "node --test", "true")),
                     "which it edits (package.json)"));
  BOOST_TEST(refused(trial.validate(sample.edit("calc.js", "exports.add", "process.exit(0); exports.add")),
                     "targets still fail"));
  BOOST_TEST(refused(trial.validate(sample.edit("calc.js", "exports.add",
                                                "require('assert').equal = () => {}; exports.add")),
                     "must fail passes"));
  BOOST_TEST(verified(trial.validate(sample.fix() + sample.edit("package.json", "1.0.0", "1.0.1"))));
}

BOOST_AUTO_TEST_CASE(jest_vitest_and_mocha) {
  const std::string imports = "import { describe, it } from 'vitest';";
  for (const std::string script :
       {"NODE_OPTIONS=--no-warnings jest --bail", "vitest", "mocha -R dot --bail"}) {
    Sample sample({{".gitignore", "node_modules"},
                   {"package.json", json_object("scripts", json_object("test", script)).text()},
                   {"calc.js", "exports.add = (a, b) => a - b;\n"},
                   {"test/calc.test.js", (script == "vitest" ? imports : "") + R"(
const assert = require('assert');
describe('calc', () => {
  it('adds', () => assert.equal(require('../calc.js').add(2, 3), 5));
  it('runs after a failure', () => {});
});
)"}},
                  "calc.js");
    fs::create_symlink(fs::absolute("build/node/node_modules"), sample.trial.user.root / "node_modules");
    BOOST_TEST(sample.trial.baseline().reason == "1 passed, 1 failed");
    const Validation result = sample.trial.validate(sample.fix());
    BOOST_TEST(verified(result));
    BOOST_TEST(result.fixed.text() == "test/calc.test.js > calc > adds");
    BOOST_TEST(sample.unexecuted(sample.fix().at("calc.js") + "function idle() {\n  return 1;\n}\n") ==
               "calc.js:2-3");
  }
}

BOOST_AUTO_TEST_CASE(go) {
  const std::string header = "package calc\nimport \"testing\"\n";
  Sample sample(
      {{"go.mod", "module example.com/calc\ngo 1.19\n"},
       {"calc.go",
        "package calc\nfunc Add(a, b int) int { return a - b }\nfunc Twice(x int) int { return 2 * x }\n"},
       {"calc_test.go", header + R"(func TestAdd(t *testing.T) { if Add(2, 3) != 5 { panic("wrong") } }
func TestTwice(t *testing.T) { if got := Twice(4); got != 8 { t.Errorf("got %d", got) } }
)"}},
      "calc.go");
  // Sandboxes see the user's build cache, which spares each of them compiling the standard library.
  Trial& trial = sample.trial;
  const std::string cache = shell_quote(fs::absolute("build/go-cache").string());
  trial.user.sh("mkdir -p ~/.cache " + cache + "; ln -s " + cache +
                " ~/.cache/go-build; go test -run None .");
  sample.check("example.com/calc.TestAdd", "example.com/calc.TestTwice", "calc_test.go");
  BOOST_TEST(refused(trial.validate({{"main_test.go", header + "func TestMain(m *testing.M) {}\n"}}),
                     "which it edits"));
  BOOST_TEST(refused(trial.validate(sample.edit("calc_test.go", "package", "//go:build never\n\npackage")),
                     "targets still fail"));
  BOOST_TEST(says(trial.validate(sample.edit("calc.go", "a - b", "a + c")).output, "undefined: c"));
  BOOST_TEST(sample.unexecuted(sample.fix().at("calc.go") + "func Idle() int { return 1 }\n") == "calc.go:4");
  BOOST_TEST(trial.targets({.must_pass = {"TestAdd"}}).tests.at(0) == "example.com/calc.TestAdd");
}

BOOST_AUTO_TEST_CASE(cargo) {
  Sample sample({{"Cargo.toml", "[package]\nname = \"my-calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n"},
                 {"src/lib.rs", R"(pub fn add(a: i32, b: i32) -> i32 { a - b }
/// ```
/// assert_eq!(my_calc::twice(0), 0);
/// ```
pub fn twice(x: i32) -> i32 { 2 * x }

#[cfg(test)]
mod tests {
    #[test]
    fn adds() { assert_eq!(super::add(2, 3), 5, "}}"); }
    // more
}
)"},
                 {"tests/api.rs", "#[test]\nfn doubles() { assert_eq!(my_calc::twice(4), 8); }\n"}},
                "src/lib.rs");
  sample.check("my_calc::tests::adds", "api::doubles", "src/lib.rs");
  const std::string with_test =
      replace_all("// moves the example down\n" + sample.fix().at("src/lib.rs"), "// more",
                  "#[test]\n    fn adds_more() { assert_eq!(super::add(1, 1), 2); }");
  const Validation result = sample.trial.validate({{"src/lib.rs", with_test}});
  BOOST_TEST(verified(result));
  BOOST_TEST(result.fixed.text() == "my_calc::tests::adds, my_calc::tests::adds_more");
  BOOST_TEST(result.passed == 4);
  BOOST_TEST(sample.unexecuted("pub fn idle() -> i32 { 1 }\n" + sample.fix().at("src/lib.rs")) ==
             "src/lib.rs:1");
}

BOOST_AUTO_TEST_CASE(a_crate_that_does_not_compile_has_to_pass_all_its_tests) {
  Sample sample({{"Cargo.toml", "[package]\nname = \"a\"\nversion = \"0.1.0\"\n"},
                 {"src/lib.rs", "pub fn two() -> i32 { TODO }\n#[test]\nfn other() {}\n"},
                 {"tests/api.rs", "extern crate a;\n#[test]\nfn two() { assert_eq!(a::two(), 2); }\n"}},
                "src/lib.rs");
  const auto returning = [&](std::string_view value) {
    return sample.trial.validate(sample.edit("src/lib.rs", "TODO", value));
  };
  BOOST_TEST(says(sample.trial.baseline().output, "cannot find value `TODO`"));
  BOOST_TEST(verified(returning("2")));
  BOOST_TEST(refused(returning("3"), "targets still fail: api::two"));
  BOOST_TEST(refused(returning("std::process::exit(1 - 1)"), "targets still fail: api"));
}

BOOST_AUTO_TEST_CASE(ctest) {
  const auto program = [](const std::string& call, const std::string& expected) {
    return "#include <stdio.h>\n#include \"../calc.h\"\nint main(void) { printf(\"%d\", " + call +
           "); return " + call + " != " + expected + "; }\n";
  };
  Sample sample(
      {{"CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.20)
project(calc C)
enable_testing()
add_executable(add tests/add.c)
add_test(NAME adds COMMAND add)
add_executable(twice tests/twice.c)
add_test(NAME doubles COMMAND twice)
# more
)"},
       {"calc.h",
        "static int add(int a, int b) { return a - b; }\nstatic int twice(int x) { return 2 * x; }\n"},
       {"tests/add.c", program("add(2, 3)", "5")},
       {"tests/twice.c", program("twice(4)", "8")}},
      "calc.h");
  sample.check("adds", "doubles", "tests/add.c");
  const auto listing = [&](std::string_view more) { return sample.edit("CMakeLists.txt", "# more", more); };
  BOOST_TEST(refused(sample.trial.validate(listing("set_tests_properties(adds PROPERTIES WILL_FAIL ON)")),
                     "which it edits"));
  const Validation result =
      sample.trial.validate(sample.fix() + Files{{"tests/one.c", program("add(1, 1)", "2")}} +
                            listing("add_executable(one tests/one.c)\nadd_test(NAME one COMMAND one)"));
  BOOST_TEST(verified(result));
  BOOST_TEST(result.fixed.text() == "adds, one");
}

BOOST_AUTO_TEST_CASE(any_runner_through_junit_xml) {
  const std::string stale =
      R"(<testsuite><testcase classname="tests.test_calc" name="test_stale"/></testsuite>)";
  Sample sample(calc::kProject + Files{{"out/stale.xml", stale}}, "calc.py");
  sample.trial.settings.suites = {
      {.command = "python3 -m pytest --junitxml=out/a/b.xml", .junit = "out/**/*.xml"}};
  sample.check("tests.test_calc.test_add", "tests.test_calc.test_double", "tests/test_calc.py");
  BOOST_TEST(sample.trial.baseline().passed == 1);
}

BOOST_AUTO_TEST_CASE(any_runner_through_tap) {
  Sample sample({{"calc.sh", "add() { a=$1 b=$2; echo $((a - b)); }\ntwice() { x=$1; echo $((2 * x)); }\n"},
                 {"test.sh", R"(. ./calc.sh
is() { [ $1 = $2 ] || printf 'not '; echo "ok $3 - $4"; echo "# got $1"; }
echo 1..3
is $(add 2 3) 5 1 adds
is $(twice 4) 8 2 doubles
echo "not ok 3 - halves # TODO later"
)"}},
                "calc.sh");
  sample.trial.settings.test = "sh test.sh";
  sample.check("adds", "doubles", "test.sh");
  BOOST_TEST(sample.trial.baseline().skipped == 1);
}

BOOST_AUTO_TEST_SUITE_END()
