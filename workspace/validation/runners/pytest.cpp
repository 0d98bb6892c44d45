#include "workspace/validation/runners/python.hpp"

namespace helix::workspace::validation {
namespace {

constexpr std::string_view kPytestPlugin = R"py(
import pytest

begin()
phases = {}
session = {}


def describe(nodeid):
    return {"selector": nodeid, "file": os.path.join(session["root"], nodeid.split("::")[0])}


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    session.update(root=str(config.rootdir), reports=not hasattr(config, "workerinput"))
    config.option.maxfail = 0
    config.option.continue_on_collection_errors = True
    sys.helix_is_testing = True
    withdraw()


def pytest_unconfigure():
    end()


def is_unwanted(path):
    files = LAUNCH["files"]
    narrow = files and all(name.endswith(".py") for name in files)
    name = os.path.basename(path)
    return (narrow and name.endswith(".py") and name != "__init__.py" and name not in files) or None


if int(pytest.__version__.split(".")[0]) >= 7:
    def pytest_ignore_collect(collection_path):
        return is_unwanted(str(collection_path))


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if wanted(item.nodeid)]


def pytest_collection_finish(session):
    for item in session.items:
        tell(item.nodeid, "not_run")


def tell(nodeid, outcome, message=""):
    if session["reports"]:
        report(nodeid, outcome, message, **describe(nodeid))


def pytest_collectreport(report):
    if not report.passed and report.nodeid:
        tell(report.nodeid, "unloadable" if report.failed else "skipped", report.longreprtext)


def pytest_runtest_logstart(nodeid):
    phases[nodeid] = []
    tell(nodeid, "started")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call():
    limit_cpu(True)
    yield
    limit_cpu(False)


def pytest_runtest_logreport(report):
    phases.setdefault(report.nodeid, []).append(report)


def pytest_runtest_logfinish(nodeid):
    reports = phases.pop(nodeid, [])
    failed = [each for each in reports if each.failed]
    if failed:
        text = failed[0].longreprtext
        unfinished = failed[0].when == "setup" or "OutOfTime" in text
        printed = "".join("\n-- %s --\n%s" % (title, body[-1000:]) for title, body in failed[0].sections)
        tell(nodeid, "errored" if unfinished else "failed", text + printed)
    elif any(each.when == "call" and each.passed for each in reports):
        tell(nodeid, "passed")
    elif any(each.skipped for each in reports):
        tell(nodeid, "skipped")


def pytest_sessionfinish(session, exitstatus):
    if exitstatus == 5:  # there are no tests, which is not a failure
        session.exitstatus = 0
)py";

class Pytest : public PythonRunner {
 public:
  std::string_view name() const override { return "pytest"; }

  std::optional<std::string> discover(const Place& place) const override {
    const bool configured = place.has("pytest.ini") || place.has("conftest.py") ||
                            contains(place.read("pyproject.toml"), "[tool.pytest") ||
                            contains(place.read("setup.cfg"), "[tool:pytest]") ||
                            contains(place.read("tox.ini"), "[pytest]");
    if (!configured && (place.has("manage.py") || python_runner().discover(place))) return {};
    const auto tests = configured ? own_tests(place, {"*.py"}) : own_tests(place, {"test_*.py", "*_test.py"});
    if (tests.empty()) return {};

    const auto has_pytest = [&](const std::string& interpreter) {
      return place.succeeds(interpreter + " -c 'import importlib.util as u; assert u.find_spec(\"pytest\")'");
    };
    const std::string usual = python(place) + " -m pytest";
    if (has_pytest(python(place))) return usual;
    const bool needs_pytest = configured || std::ranges::any_of(tests, [&](const std::string& test) {
                                const std::string text = place.read(test);
                                return contains(text, "pytest") || contains("\n" + text, "\ndef test") ||
                                       (contains(text, "def test") && !contains(text, "TestCase"));
                              });
    if (!needs_pytest) return {};
    // Another interpreter would lack the project's packages.
    if (!place.venv.empty()) return usual;
    if (place.succeeds("pytest --version")) return "PYTHONPATH=.:src pytest";
    const std::string system = python(place, "/usr/bin/python3");
    // With no pytest anywhere, the usual command's complaint is the clearest one.
    return has_pytest(system) ? system + " -m pytest" : usual;
  }

  bool recognises(std::string_view words) const override {
    return contains_any(words, {" pytest ", " py.test "});
  }

  void prepare(Launch& launch) const override {
    install(launch, "helix_pytest", kPytestPlugin);
    launch.prepend("PYTEST_PLUGINS", "helix_pytest", ',');
  }
};

}  // namespace

const TestRunner& pytest_runner() {
  static const Pytest runner;
  return runner;
}

}  // namespace helix::workspace::validation
