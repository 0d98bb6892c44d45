#include <thread>

#include "tests/support.hpp"
#include "tests/workspace/validation/fixture.hpp"

using namespace helix;
using namespace helix::workspace;
using namespace helix::workspace::calc;

BOOST_AUTO_TEST_SUITE(baselines)

BOOST_AUTO_TEST_CASE(a_baseline_is_kept_until_it_is_lost_or_the_environment_changes) {
  Trial trial(kProject + kFix);
  const auto after_restart = [&] {
    trial.reopen();
    return trial.baseline();
  };
  BOOST_TEST(after_restart().reason == "2 passed, 0 failed");
  BOOST_TEST(after_restart().cached);
  for (const auto& entry : fs::directory_iterator(trial.user.mirror().path() / "baselines"))
    write_file(entry, "{");
  BOOST_TEST(!after_restart().cached);
  trial.user.env["TZ"] = "Asia/Tokyo";
  BOOST_TEST(!after_restart().cached);
}

BOOST_AUTO_TEST_CASE(tests_that_lack_a_dependency_cannot_run_until_it_is_supplied) {
  Trial trial(Files{{".gitignore", ".env\ngenerated.py\n"},
                    {"test_a.py", "import generated\nopen('.env')\ndef test_a():\n    pass\n"}});
  write_file(trial.user.root / ".env", "A=1\n");
  const auto obstacle = [&] {
    const Baseline baseline = trial.baseline();
    trial.reopen();
    return baseline.state == BaselineState::cannot_run ? baseline.reason : "none";
  };
  BOOST_TEST(
      says(obstacle(), "`python3 -m pytest` cannot run: ModuleNotFoundError: No module named 'generated'"));
  trial.settings.setup = "echo no network; false";
  BOOST_TEST(says(obstacle(), "failed: no network"));
  trial.settings.setup = "echo 'x = 1' > generated.py";
  BOOST_TEST(says(obstacle(), "'.env'"));
  trial.grants.files = {".env"};
  BOOST_TEST(obstacle() == "none");
  trial.settings.test = "no-such-runner";
  BOOST_TEST(says(obstacle(), "no-such-runner: command not found"));
  trial.settings = {.suites = {{.command = "sleep 60", .timeout = "100ms"}}};
  BOOST_TEST(says(obstacle(), "gave no result"));
}

BOOST_AUTO_TEST_CASE(a_crash_is_one_failure_and_the_tests_after_it_are_still_protected) {
  Trial trial(kProject + Files{{"calc.py", "import os\ndef add(a, b):\n    os.abort()\n" + kDouble}});
  const Baseline baseline = trial.baseline();
  BOOST_TEST(baseline.failing.text() == "tests/test_calc.py::test_add");
  BOOST_TEST(says(baseline.output, "ended in the middle of this test"));
  BOOST_TEST(baseline.could_not_run.text() == "tests/test_calc.py::test_double");
  BOOST_TEST(refused(trial.validate({{"calc.py", kRegressed}}), "test_double"));
  BOOST_TEST(verified(trial.validate(kFix)));
}

BOOST_AUTO_TEST_CASE(a_test_that_loops_is_stopped_and_the_others_run) {
  Trial trial(kProject + Files{{"calc.py", "def add(a, b):\n    while True: pass\n" + kDouble}},
              {.suites = {{.runner = "pytest", .test_cpu = "500ms"}}});
  const Baseline baseline = trial.baseline();
  BOOST_TEST(baseline.reason == "1 passed, 0 failed, 1 could not run");
  BOOST_TEST(says(baseline.output, "of processor time"));
  BOOST_TEST(verified(trial.validate(kFix)));
}

BOOST_AUTO_TEST_CASE(a_stop_ends_a_run) {
  Trial trial(Files{{"a", ""}}, {.test = "sleep 600"});
  Validator& validator = trial.validator();
  std::stop_source source;
  const std::jthread stopper([&] {
    std::this_thread::sleep_for(Millis(200));
    source.request_stop();
  });
  BOOST_TEST(!error_of([&] { validator.baseline(trial.base, source.get_token()); }).empty());
}

BOOST_AUTO_TEST_CASE(what_is_journaled_is_bounded) {
  Trial trial(Files{{"n", "1"}}, {.test = "echo 1..3000; for i in $(seq 3000); do [ $i -lt $(<n) ] || echo "
                                          "-n 'not '; echo ok $i t$i; echo why; done"});
  BOOST_TEST(trial.baseline().failing.count == 3000);
  BOOST_TEST(to_json(trial.baseline()).text().size() < 32'000U);
  BOOST_TEST(refused(trial.validate({{"n", "3000"}}), "targets still fail: t3000"));
  const Validation result = trial.validate({{"n", "3001"}});
  BOOST_TEST(result.fixed.count == 3000);
  BOOST_TEST(to_json(result).text().size() < 32'000U);
}

BOOST_AUTO_TEST_CASE(the_checkouts_environment_is_used_and_an_installed_copy_is_found_out) {
  Trial trial(Files{{".gitignore", ".venv\n"},
                    {"src/calc.py", kBuggy},
                    {"tests/test_calc.py", "import only_here\n" + kTests}});
  trial.user.sh(
      "python3 -m venv --without-pip --system-site-packages .venv; cd .venv/lib/*/site-packages; touch "
      "only_here.py; cp \"$OLDPWD/src/calc.py\" .");
  BOOST_TEST(refused(trial.validate({{"src/calc.py", kFixed}}), "never load src/calc.py"));

  trial.user.sh("cd .venv/lib/*/site-packages; rm calc.py; echo \"$OLDPWD/src\" > editable.pth");
  trial.reopen();
  BOOST_TEST(verified(trial.validate({{"src/calc.py", kFixed}})));
}

BOOST_AUTO_TEST_CASE(several_suites_are_discovered_and_a_subfolder_can_be_the_project) {
  const Files files{{"api/pyproject.toml", ""},
                    {"api/src/calc.py", kBuggy},
                    {"api/tests/test_calc.py", kTests},
                    {"cli/setup.py", ""},
                    {"cli/test_cli.py", "def test_cli():\n    pass\n"},
                    {"ml/setup.py", ""},
                    {"ml/test_ml.py", "import absent_package\n"}};
  Trial whole(files);
  const Validation result = whole.validate({{"api/src/calc.py", kFixed}});
  BOOST_TEST(verified(result));
  BOOST_TEST(result.passed == 3);
  BOOST_TEST(result.fixed.text() == "api: tests/test_calc.py::test_add");
  BOOST_TEST(says(result.could_not_run.text(), "absent_package"));

  Trial part(files);
  part.subfolder = "api";
  part.unsandboxed = true;
  BOOST_TEST(part.validate({{"api/src/calc.py", kFixed}}).fixed.text() == "tests/test_calc.py::test_add");
}

BOOST_AUTO_TEST_CASE(a_users_command_gives_results_by_test_where_it_can) {
  Trial trial(kProject + kFix +
              Files{{"Makefile", "PYTHON = python3\ntest: unit\nunit:\n\t$(PYTHON) -m pytest\n"}});
  const auto passed = [&](const std::string& command) {
    trial.settings.test = command;
    trial.reopen();
    return trial.baseline().passed;
  };
  BOOST_TEST(passed("cd tests && PYTHONPATH=.. python3 -m pytest -q | tail -1") == 2);
  BOOST_TEST(passed("make test") == 2);
  BOOST_TEST(passed("env -i /usr/bin/python3 -m pytest") == 1);
}

BOOST_AUTO_TEST_CASE(bad_settings_are_refused_by_name) {
  const auto complaint = [](const Suite& suite) {
    Trial trial(Files{{"a", ""}}, {.suites = {suite}});
    return error_of([&] { trial.baseline(); });
  };
  BOOST_TEST(says(complaint({.runner = "nose"}), "no test runner 'nose'; choose from pytest"));
  BOOST_TEST(says(complaint({}), "needs a command"));
  BOOST_TEST(says(complaint({.command = "true", .dir = "a/../.."}), "inside the project"));
  BOOST_TEST(says(complaint({.command = "true", .dir = "web"}), "'web' does not exist"));
  BOOST_TEST(says(complaint({.command = "true", .timeout = "soon"}), "not a duration"));
  BOOST_TEST(says(complaint({.runner = "go"}), "found no go tests"));
}

BOOST_AUTO_TEST_SUITE_END()
