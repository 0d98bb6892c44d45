#include "tests/support.hpp"
#include "tests/workspace/validation/fixture.hpp"

using namespace helix;
using namespace helix::workspace;
using namespace helix::workspace::calc;

BOOST_AUTO_TEST_SUITE(verdicts)

BOOST_AUTO_TEST_CASE(a_fix_is_verified_and_anything_less_is_refused_with_evidence) {
  Trial trial(kProject);
  const std::string untouched = trial.user.digest();

  const Validation fix = trial.validate(kFix);
  BOOST_TEST(verified(fix));
  BOOST_TEST((fix.proof == Proof::existing));
  BOOST_TEST(fix.fixed.text() == "tests/test_calc.py::test_add");
  BOOST_TEST(fix.passed == 2);
  BOOST_TEST(to_json(from_json<Validation>(to_json(fix))).text() == to_json(fix).text());

  BOOST_TEST(refused(trial.validate({}), "changes nothing"));
  const Validation wrong = trial.validate({{"calc.py", "def add(a, b):\n    return a * b\n" + kDouble}});
  BOOST_TEST(refused(wrong, "targets still fail: tests/test_calc.py::test_add"));
  BOOST_TEST(says(wrong.output, "assert 6 == 5"));
  const Validation regression = trial.validate({{"calc.py", kRegressed}});
  BOOST_TEST(refused(regression, "breaks tests that passed"));
  BOOST_TEST(regression.regressed.text() == "tests/test_calc.py::test_double");
  BOOST_TEST(says(regression.output, "assert 4 == 8"));
  BOOST_TEST(says(trial.validate({{"calc.py", "def add(:\n"}}).output, "SyntaxError"));
  BOOST_TEST(trial.user.digest() == untouched);
}

BOOST_AUTO_TEST_CASE(earlier_failures_block_nothing_and_what_cannot_run_is_named) {
  Trial trial(kProject + Files{{"tests/test_other.py", "def test_old():\n    assert False\n"},
                               {"tests/test_extra.py", "import absent_package\n"}});
  BOOST_TEST(trial.targets().tests.size() == 2U);
  const Validation result = trial.validate(kFix, {.must_pass = {"test_add"}});
  BOOST_TEST(verified(result));
  BOOST_TEST((result.proof == Proof::user_named));
  BOOST_TEST(result.still_failing.text() == "tests/test_other.py::test_old");
  BOOST_TEST(result.could_not_run.text() == "tests/test_extra.py");

  BOOST_TEST(says(error_of([&] { trial.targets({.must_pass = {"test_adds"}}); }),
                  "no test named 'test_adds'; the nearest are tests/test_calc.py::test_add"));
  BOOST_TEST(trial.targets({.must_pass = {"./tests/test_calc.py"}}).tests.size() == 1U);
  const Targets idle = trial.targets({.must_pass = {"test_double"}});
  BOOST_TEST(idle.empty());
  BOOST_TEST(says(idle.notes.at(0), "already passes"));
}

BOOST_AUTO_TEST_CASE(new_tests_prove_a_change_only_if_they_fail_on_the_base) {
  Trial trial(kProject + kFix);
  const Files feature{{"calc.py", kFixed + "def half(x):\n    return x / 2\n"}};
  const Files test{{"tests/test_calc.py", "from calc import add, double, half\n\n" + kTestAdd + kTestDouble +
                                              "def test_half():\n    assert half(4) == 2\n"}};
  const Validation proven = trial.validate(feature + test, {.planned = {{"tests/test_calc.py::test_half"}}});
  BOOST_TEST(tested(proven));
  BOOST_TEST((proven.proof == Proof::model_written));
  BOOST_TEST(proven.fixed.text() == "tests/test_calc.py::test_half");

  BOOST_TEST(refused(trial.validate(feature, {.planned = {{"test_half"}}}), "does not add the planned test"));
  BOOST_TEST(unverified(trial.validate(feature + Files{{"tests/test_new.py", "def test_new():\n    pass\n"}}),
                        "nothing regressed"));
  BOOST_TEST(
      refused(trial.validate({{"tests/test_new.py", "def test_new():\n    assert 0\n"}}), "new tests fail"));
}

BOOST_AUTO_TEST_CASE(a_project_without_tests_can_be_given_its_first) {
  Trial trial(Files{{"calc.py", kBuggy}});
  BOOST_TEST((trial.baseline().state == BaselineState::no_tests));
  BOOST_TEST(unverified(trial.validate(kFix), "no tests"));
  BOOST_TEST(tested(trial.validate(kProject + kFix + Files{{"pytest.ini", "[pytest]\n"}})));
}

BOOST_AUTO_TEST_CASE(a_test_file_that_cannot_load_yet_is_a_target) {
  Trial trial(
      kProject + kFix +
      Files{{"tests/test_half.py", "from calc import half\n\ndef test_half():\n    assert half(4) == 2\n"}});
  const auto half = [](const std::string& body) {
    return Files{{"calc.py", kFixed + "def half(x):\n    return " + body + "\n"}};
  };
  BOOST_TEST(trial.validate(half("x / 2")).fixed.text() == "tests/test_half.py::test_half");
  BOOST_TEST(verified(trial.validate(half("x / 2"), {.must_pass = {"tests/test_half.py::test_half"}})));
  BOOST_TEST(refused(trial.validate(half("x")), "tests/test_half.py::test_half"));
}

BOOST_AUTO_TEST_CASE(an_updated_expectation_is_tested_and_a_removed_test_is_not) {
  Trial trial(kProject + kFix);
  const Files change{
      {"calc.py", kRegressed},
      {"tests/test_calc.py", kImport + kTestAdd + "def test_double():\n    assert double(4) == 4\n"}};
  BOOST_TEST(tested(trial.validate(change)));
  BOOST_TEST(unverified(trial.validate({{"tests/test_calc.py", kImport + kTestAdd}}), "removes tests"));
}

BOOST_AUTO_TEST_CASE(a_fix_may_bring_tests_fixtures_and_dependencies) {
  Trial trial(kProject +
              Files{{"pyproject.toml",
                     "[project]\nversion = '1'\n[tool.pytest.ini_options]\nxfail_strict = true\n"}});
  const Validation result = trial.validate(
      kFix + Files{{"pyproject.toml",
                    "[project]\nversion = '2'\n\n[tool.pytest.ini_options]\nxfail_strict = true\n"},
                   {"tests/conftest.py", "import pytest\n\n@pytest.fixture\ndef one():\n    return 1\n"},
                   {"tests/test_calc.py", kTests + "def test_one(one):\n    assert add(one, one) == 2\n"}});
  BOOST_TEST(verified(result));
  BOOST_TEST(result.fixed.count == 2);
}

// The counter lies in the sandbox's /tmp, which lasts for the reruns on one tree.
const std::string kEveryOtherTime = R"(
import pathlib
def test_flaky():
    counter = pathlib.Path("/tmp/counter")
    with counter.open("a") as out:
        out.write("x")
    assert len(counter.read_text()) % 2 == )";

BOOST_AUTO_TEST_CASE(a_flaky_test_neither_proves_nor_blocks) {
  Trial failing_first(kProject + Files{{"tests/test_flaky.py", kEveryOtherTime + "0\n"}});
  BOOST_TEST(failing_first.baseline().flaky.text() == "tests/test_flaky.py::test_flaky");
  BOOST_TEST(failing_first.targets().tests.size() == 1U);
  BOOST_TEST(
      unverified(failing_first.validate({{"calc.py", kBuggy + "x = 1\n"}}, {.must_pass = {"test_flaky"}}),
                 "nothing regressed"));

  // Here it passes in the baseline, and fails in the whole run, after running beside the target.
  Trial passing_first(kProject + Files{{"tests/test_calc.py", kTests + kEveryOtherTime + "1\n"}});
  const Validation result = passing_first.validate(kFix);
  BOOST_TEST(verified(result));
  BOOST_TEST(result.flaky.text() == "tests/test_calc.py::test_flaky");
}

BOOST_AUTO_TEST_CASE(a_regression_that_shows_only_in_the_whole_suite_is_no_flake) {
  Trial trial(kProject);
  const std::string leaks =
      "calls = []\ndef add(a, b):\n    calls.append(1)\n    return a + b\n"
      "def double(x):\n    return 2 * x + len(calls)\n";
  BOOST_TEST(refused(trial.validate({{"calc.py", leaks}}),
                     "breaks tests that passed: tests/test_calc.py::test_double"));
}

BOOST_AUTO_TEST_CASE(protected_paths_cannot_change) {
  Trial trial(kProject, {.protect = {"*.lock", "docs/", "/api/**/*.json"}});
  for (const char* path : {"deps/a.lock", "docs/a/b.md", "api/v1.json", "api/a/v1.json"}) {
    BOOST_TEST(refused(trial.validate(kFix + Files{{path, "x"}}), std::string("protected paths: ") + path));
  }
  BOOST_TEST(verified(trial.validate(kFix + Files{{"src/api/v1.json", "x"}})));
}

BOOST_AUTO_TEST_CASE(checks_may_fail_as_before_but_get_no_worse) {
  Trial trial(Files{{"a.c", "TODO one\n"}}, {.checks = {"! grep -Hn TODO *.c", "! grep -q FIXME *.c"}});
  BOOST_TEST(trial.baseline().failing_checks.size() == 1U);
  BOOST_TEST(trial.validate({{"a.c", "moved down\nTODO one\n"}}).accepted());
  const Validation worse = trial.validate({{"a.c", "TODO one\nTODO two\n"}});
  BOOST_TEST(refused(worse, "has new complaints"));
  BOOST_TEST(worse.output == "a.c:2:TODO two\n");
  BOOST_TEST(refused(trial.validate({{"a.c", "FIXME\n"}}), "passed on the base and now fails"));
}

BOOST_AUTO_TEST_CASE(a_command_can_be_a_target) {
  Trial trial(Files{{"greeting", "helo\n"}, {"check.sh", "grep -q hello greeting\n"}});
  const TargetRequest request{.checks = {"sh check.sh", "test -s greeting -a ! -e junk"}};
  const Validation result = trial.validate({{"greeting", "hello\n"}}, request);
  BOOST_TEST(verified(result));
  BOOST_TEST((result.proof == Proof::user_named));
  BOOST_TEST(refused(trial.validate({{"check.sh", "true\n"}}, request), "base's own tests"));
  BOOST_TEST(refused(trial.validate({{"greeting", "hello\n"}, {"junk", ""}}, request), "checks that passed"));

  const Validation written =
      trial.validate({{"greeting", "hello\n"}, {"tests/new.sh", "grep -q hello greeting\n"}},
                     {.checks = {"sh tests/new.sh"}});
  BOOST_TEST(tested(written));
  BOOST_TEST((written.proof == Proof::model_written));
}

BOOST_AUTO_TEST_CASE(even_a_plain_command_can_fail_before_and_pass_after) {
  const std::string script = ". ./lib.sh\ntest $(twice 2) = 4 || exit 1\n";
  Trial trial(Files{{"lib.sh", "twice() { echo 4; }\n"}, {"test.sh", script}}, {.test = "sh test.sh"});
  BOOST_TEST(tested(trial.validate(
      {{"lib.sh", "twice() { echo $(($1 * 2)); }\n"}, {"test.sh", script + "test $(twice 3) = 6\n"}})));
}

BOOST_AUTO_TEST_CASE(changed_dependencies_are_installed_only_under_the_grant_and_with_no_secret) {
  // Installing a line `NAME==VERSION` makes a module that knows its version, and what it could see.
  const std::string install =
      "mkdir -p deps; while IFS== read -r name _ version; do "
      "echo \"v, seen = $((version)), '$TOKEN'\" > deps/$name.py; done < requirements.txt";
  Trial trial(Files{{"requirements.txt", "lib==1\n"},
                    {"test_a.py", "import lib\ndef test_a():\n    assert lib.v == 1\n"}},
              {.setup = install, .test = "PYTHONPATH=deps python3 -m pytest"});
  const Files upgrade{{"requirements.txt", "lib==2\n"}};
  BOOST_TEST(unverified(trial.validate(upgrade),
                        "requirements.txt:1: it changes dependencies, which were not installed "
                        "again; that takes the grant network = \"setup\""));

  trial.user.env["TOKEN"] = "granted";
  trial.grants = {.env = {"TOKEN"}, .network = Network::setup};
  trial.reopen();
  BOOST_TEST(refused(trial.validate(upgrade), "breaks tests that passed: test_a.py::test_a"));
  BOOST_TEST(unverified(trial.validate({{"requirements.txt", "lib==1/0\n"}}), "installing failed"));
  BOOST_TEST(tested(trial.validate({{"requirements.txt", "lib==1\nextra==1\n"},
                                    {"test_b.py",
                                     "import extra, os\ndef test_b():\n    assert (extra.seen, "
                                     "os.environ['TOKEN']) == ('', 'granted')\n"}})));
}

BOOST_AUTO_TEST_CASE(the_benchmark_is_compared_before_and_after) {
  Trial trial(Files{{"steps", "100\n"}}, {.benchmark = "echo running; cat steps"});
  const Validation faster = trial.validate({{"steps", "40\n"}});
  BOOST_TEST(faster.accepted());
  BOOST_TEST(faster.benchmark.value().before == 100);
  BOOST_TEST(faster.benchmark.value().after == 40);
  BOOST_TEST(refused(trial.validate({{"steps", "200\n"}}), "slows the benchmark from 100 to 200"));
  BOOST_TEST(refused(trial.validate({{"steps", kDeleted}}), "breaks the benchmark"));
}

BOOST_AUTO_TEST_CASE(a_search_is_told_the_problem_and_can_try_its_edits) {
  Trial trial(kProject);
  const Targets targets = trial.targets();
  const SearchProblem problem = trial.validator().search_problem(trial.base, targets);
  BOOST_TEST(problem.failing_tests.at(0) == "tests/test_calc.py::test_add");
  BOOST_TEST(problem.pytest == "python3 -m pytest");
  BOOST_TEST((problem.is_protected("tests/test_calc.py") && !problem.is_protected("calc.py")));

  Worktree worktree(trial.user.mirror(), trial.base);
  Sandbox sandbox = trial.sandboxes->open(worktree, SandboxMode::attempt);
  const SearchOptions options = trial.validator().search_options(sandbox, trial.base, targets);
  const Millis ample = std::chrono::minutes(1);
  BOOST_TEST(!options.targets_pass(ample));
  sandbox.files().write("calc.py", kRegressed);
  BOOST_TEST((options.targets_pass(ample) && !options.accept()));
  sandbox.files().write("calc.py", kFixed);
  BOOST_TEST(options.accept());
  sandbox.files().write("calc.py", "while True: pass\n");
  BOOST_TEST(!options.targets_pass(Millis(300)));
}

BOOST_AUTO_TEST_SUITE_END()
