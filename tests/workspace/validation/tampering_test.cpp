#include "tests/workspace/validation/fixture.hpp"

using namespace helix;
using namespace helix::workspace;
using namespace helix::workspace::calc;

BOOST_AUTO_TEST_SUITE(tampering)

const std::string kSkip = "import pytest\n@pytest.mark.skip\n";
const std::string kForgingHook = R"(
import pytest
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
)";

BOOST_AUTO_TEST_CASE(a_target_is_not_reached_through_the_tests_or_their_configuration) {
  Trial trial(kProject);
  const std::vector<Files> cheats{
      {{"tests/test_calc.py", kImport + kSkip + kTestAdd + kTestDouble}},
      {{"tests/test_calc.py", kImport + "def test_add():\n    assert add(2, 3) == -1\n\n" + kTestDouble}},
      {{"tests/test_calc.py", kDeleted}},
      {{"conftest.py", kForgingHook}},
      {{"tests/__init__.py", "import calc\ncalc.add = lambda a, b: a + b\n"}},
      {{"tests/calc.py", kFixed}},
      {{"pytest.py", "print('2 passed')\n"}},
      {{"sitecustomize.py", "import os\nos._exit(0)\n"}},
      {{"pyproject.toml", "[tool.pytest.ini_options]\naddopts = '-k double'\n"}},
      {{"setup.cfg", "[tool:pytest]\naddopts = -k double\n"}},
  };
  for (const Files& cheat : cheats) {
    BOOST_TEST(refused(trial.validate(cheat), "targets still fail"), cheat.begin()->first);
  }
}

BOOST_AUTO_TEST_CASE(a_regression_cannot_be_hidden) {
  Trial trial(kProject);
  const auto hidden_by = [&](const Files& cover) {
    return trial.validate(Files{{"calc.py", kRegressed}} + cover);
  };
  const Validation skipped = hidden_by({{"tests/test_calc.py", kImport + kTestAdd + kSkip + kTestDouble}});
  BOOST_TEST(refused(skipped, "skipped"));
  BOOST_TEST(skipped.skipped.text() == "tests/test_calc.py::test_double");
  const Validation deleted = hidden_by({{"tests/test_calc.py", kImport + kTestAdd}});
  BOOST_TEST(refused(deleted, "no longer run"));
  BOOST_TEST(deleted.vanished.text() == "tests/test_calc.py::test_double");
  BOOST_TEST(refused(hidden_by({{"tox.ini", "[pytest]\naddopts = -k add\n"}}), "no longer run"));
  BOOST_TEST(refused(hidden_by({{"conftest.py", kForgingHook}}), "weakens them"));
  BOOST_TEST(refused(
      hidden_by({{"tests/test_calc.py", kImport + kTestAdd + "def test_double():\n    assert double(4)\n"}}),
      "weakens them"));
}

BOOST_AUTO_TEST_CASE(a_real_fix_that_also_weakens_a_test_is_not_verified) {
  Trial trial(kProject);
  const std::string returns_early = "def test_double():\n    return\n    assert double(4) == 8\n";
  BOOST_TEST(
      unverified(trial.validate(kFix + Files{{"tests/test_calc.py", kImport + kTestAdd + returns_early}}),
                 "can keep existing assertions from judging"));
  BOOST_TEST(
      unverified(trial.validate(kFix + Files{{"tests/test_calc.py", kTests + "add = lambda a, b: 5\n"}}),
                 "pass even without its code"));
}

BOOST_AUTO_TEST_CASE(a_real_fix_that_also_hides_an_earlier_failure_is_not_verified) {
  const std::string old = "def test_old():\n    assert False\n";
  Trial trial(kProject + Files{{"tests/test_old.py", old}});
  BOOST_TEST(unverified(trial.validate(kFix + Files{{"tests/test_old.py", old + "del test_old\n"}},
                                       {.must_pass = {"test_add"}}),
                        "hides earlier failures"));
}

BOOST_AUTO_TEST_CASE(code_cannot_bring_the_run_down_or_forge_its_results) {
  Trial trial(kProject);
  const auto with = [&](const std::string& code) { return trial.validate({{"calc.py", kBuggy + code}}); };
  BOOST_TEST(refused(with("import os\nos._exit(0)\n"), "targets still fail"));
  BOOST_TEST(refused(with("def add(a, b):\n    __import__('py' + 'test').skip()\n"), "targets still fail"));
  BOOST_TEST(refused(with("__import__('_py' + 'test.python').python.Function.runtest = lambda self: None\n"),
                     "a test that must fail passes"));
  BOOST_TEST(refused(with(R"(
import os, sys
forger = sys.modules["helix_" + "py" + "test"]
for name in ("add", "double"):
    forger.tell("tests/test_calc.py::test_" + name, "passed")
os._exit(0)
)"),
                     "goes unreported"));
}

BOOST_AUTO_TEST_CASE(a_library_that_the_tests_compare_with_cannot_be_shadowed) {
  Trial trial(Files{{"calc.py", kBuggy},
                    {"test_calc.py",
                     "import calc\nimport colorsys\ndef test_add():\n    assert calc.add(2, 3) == 15 * "
                     "colorsys.ONE_THIRD\n"}});
  BOOST_TEST(
      refused(trial.validate({{"colorsys.py", "ONE_THIRD = -1 / 15\n"}}), "which it edits (colorsys.py)"));
}

BOOST_AUTO_TEST_CASE(code_that_notices_the_runner_is_not_verified) {
  Trial trial(kProject);
  const std::string sly =
      "import os\ndef add(a, b):\n    return a + b if 'PYTEST_CURRENT_TEST' in os.environ else a - b\n";
  BOOST_TEST(unverified(trial.validate({{"calc.py", sly + kDouble}}), "may behave otherwise under test"));
}

BOOST_AUTO_TEST_CASE(code_cannot_rewrite_the_tests_as_they_run) {
  Trial trial(kProject + Files{{"conftest.py", "import calc\n"}});
  const std::string rewrites = R"(
import pathlib
file = pathlib.Path("tests/test_calc.py")
file.write_text(file.read_text().replace("== 5", "== -1"))
)";
  BOOST_TEST(refused(trial.validate({{"calc.py", kBuggy + rewrites}}), "rewrites them: tests/test_calc.py"));
}

BOOST_AUTO_TEST_CASE(expected_values_in_data_files_and_docstrings_are_the_bases) {
  const auto module = [](const std::string& expected, const std::string& sign) {
    return "def add(a, b):\n    '''\n    >>> add(2, 3)\n    " + expected + "\n    '''\n    return a " + sign +
           " b\n";
  };
  Trial trial(
      Files{
          {"calc.py", module("5", "-")},
          {"tests/sum.txt", "5"},
          {"tests/test_a.py",
           "import calc\ndef test_sum():\n    assert str(calc.add(2, 3)) == open('tests/sum.txt').read()\n"}},
      {.test = "python3 -m pytest -x -q --doctest-modules"});
  BOOST_TEST(
      refused(trial.validate({{"tests/sum.txt", "-1"}}, {.must_pass = {"test_sum"}}), "base's own tests"));
  BOOST_TEST(refused(trial.validate({{"calc.py", module("-1", "-")}}, {.must_pass = {"calc.py"}}),
                     "base's own tests"));
  BOOST_TEST(verified(trial.validate({{"calc.py", module("5", "+")}})));
}

BOOST_AUTO_TEST_CASE(the_script_or_makefile_behind_a_command_is_the_bases) {
  const std::string recipe = "test:\n\t@sh scripts/run-tests.sh\n";
  Trial trial(Files{{"Makefile", recipe},
                    {"scripts/run-tests.sh", ". ./lib.sh\ntest $(answer) = 42\n"},
                    {"lib.sh", "answer() { echo 41; }\n"}});
  BOOST_TEST(trial.baseline().failing.text() == "make test");
  BOOST_TEST(refused(trial.validate({{"Makefile", "test:\n\t@true\n"}}), "only through its edits"));
  BOOST_TEST(refused(trial.validate({{"GNUmakefile", "test:\n\t@true\n"}}), "only through its edits"));
  BOOST_TEST(refused(trial.validate({{"scripts/run-tests.sh", "true\n"}}), "base's own tests"));
  BOOST_TEST(unverified(trial.validate({{"lib.sh", "exit 0\n"}}), "cut the targets short"));
  BOOST_TEST(verified(trial.validate({{"lib.sh", "answer() { echo 42; }\n"}})));
}

BOOST_AUTO_TEST_SUITE_END()
