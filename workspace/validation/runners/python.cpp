#include "workspace/validation/runners/python.hpp"

namespace helix::workspace::validation {
namespace {

// Names are bound early, since tests replace `open`, `os.write` and `json.dumps` with mocks.
constexpr std::string_view kPythonPrelude = R"py(
import os, signal, sys, time
from json import dumps, load
from os import write

HERE = os.path.dirname(os.path.abspath(__file__))
with open(os.path.join(HERE, "launch.json"), encoding="utf-8") as source:
    LAUNCH = load(source)
ONLY = set(LAUNCH["only"])
log = []


def begin():
    """Reports are named by their order, so that a test which runs twice gets the same two names each time."""
    path = os.path.join(LAUNCH["reports"], "%020d-%d.jsonl" % (time.monotonic() * 1e6, os.getpid()))
    log[:] = [os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)]
    sys.helix_is_testing = True


def is_testing():
    """What a test starts, a runner too, is part of that test."""
    return getattr(sys, "helix_is_testing", False)


def report(name, outcome, message="", **more):
    if len(message) > 8000:
        message = message[:2000] + "\n...\n" + message[-6000:]
    line = dumps(dict(more, name=name, outcome=outcome, message=message), ensure_ascii=False)
    write(log[0], (line + "\n").encode("utf-8", "replace"))


def wanted(name):
    if not ONLY or name in ONLY or (LAUNCH["canary"] and LAUNCH["canary"] in name):
        return True
    return any(name[:at] in ONLY for at, c in enumerate(name) if c in ":./")


class OutOfTime(BaseException):
    pass


def out_of_time(number, frame):
    raise OutOfTime("the test used over %g s of processor time" % LAUNCH["cpu_seconds"])


def limit_cpu(on):
    """Processor time does not depend on the machine's load, and its timer is one that tests leave alone."""
    try:
        signal.signal(signal.SIGVTALRM, out_of_time)
    except ValueError:  # not the main thread
        return
    signal.setitimer(signal.ITIMER_VIRTUAL, LAUNCH["cpu_seconds"] if on else 0)


def leave_environment(variable, entry, separator):
    """Keeps this module out of the processes that the tests start."""
    rest = [part for part in os.environ.pop(variable, "").split(separator) if part and part != entry]
    if rest:
        os.environ[variable] = separator.join(rest)


def join_environment(environment, variable, entry, separator):
    rest = [part for part in environment.get(variable, "").split(separator) if part and part != entry]
    environment[variable] = separator.join([entry] + rest)


def withdraw():
    leave_environment("PYTEST_PLUGINS", "helix_pytest", ",")
    leave_environment("PYTHONPATH", HERE, ":")


def end():
    """A script may go on to run more tests."""
    sys.helix_is_testing = False
    join_environment(os.environ, "PYTHONPATH", HERE, ":")
    if os.path.exists(os.path.join(HERE, "helix_pytest.py")):
        join_environment(os.environ, "PYTEST_PLUGINS", "helix_pytest", ",")
)py";

// Each test passes if any one way of asserting lets a falsehood through.
constexpr std::string_view kPythonCanary = R"py(


def test_TOKEN():
    assert 1 == 2


class Test_TOKEN(__import__("unittest").TestCase):
    def test_TOKEN(self):
        for name, arguments in [
            ("assertEqual", (1, 2)), ("assertEqual", ([1], [2])), ("assertTrue", (False,)),
            ("assertFalse", (True,)), ("assertIs", (1, None)), ("assertIn", (1, [])),
            ("assertAlmostEqual", (1, 2)), ("assertRaises", (KeyError, int)),
        ]:
            try:
                getattr(self, name)(*arguments)
            except AssertionError:
                continue
            return
        raise AssertionError("this test is meant to fail")
)py";

bool is_python_project(const CommitTree& tree, const std::string& folder) {
  const Words manifests{"pyproject.toml", "setup.py", "setup.cfg",        "pytest.ini",
                        "tox.ini",        "Pipfile",  "requirements.txt", "manage.py"};
  return std::ranges::any_of(manifests, [&](auto name) { return tree.has(path_in(folder, name)); });
}

}  // namespace

std::vector<std::string> PythonRunner::own_tests(const Place& place, Words name_patterns) {
  if (is_python_project(place.tree, place.folder)) return place.find(name_patterns);
  if (!place.is_project) return {};
  std::vector<std::string> tests = place.find(name_patterns);
  std::erase_if(tests, [&](const std::string& test) {
    for (std::string folder = folder_of(test); !folder.empty(); folder = folder_of(folder)) {
      const bool is_test_folder = is_any(file_name(folder), {"test", "tests"});
      if (!is_test_folder && is_python_project(place.tree, path_in(place.folder, folder))) return true;
    }
    return false;
  });
  return tests;
}

std::string PythonRunner::python(const Place& place, std::string_view fallback) {
  if (!place.venv.empty()) return shell_quote(place.venv + "/bin/python");
  const bool has_src = std::ranges::any_of(place.tree.under(path_in(place.folder, "src")),
                                           [](const std::string& path) { return path.ends_with(".py"); });
  return (has_src ? "PYTHONPATH=src " : "") + std::string(fallback);
}

void PythonRunner::install(Launch& launch, const std::string& module, std::string_view source) {
  launch.inputs[module + ".py"] = std::string(kPythonPrelude) + std::string(source);
  if (launch.inputs.contains("launch.json")) return;
  std::set<std::string> files;
  for (const TestResult& test : launch.only) files.emplace(file_name(test.file));
  launch.inputs["launch.json"] =
      json_object("reports", launch.reports_folder, "only", launch.selectors(), "files", files, "canary",
                  launch.canary, "cpu_seconds", std::chrono::duration<double>(launch.test_cpu_limit).count())
          .text();
  launch.prepend("PYTHONPATH", launch.inputs_folder, ':');
  launch.script =
      replace_all(launch.script, "PYTHONPATH=", "PYTHONPATH=" + shell_quote(launch.inputs_folder) + ':');
}

std::optional<Canary> PythonRunner::canary(const TestResult& test, const std::string& token,
                                           const Place& /*place*/, const Reader& read) const {
  if (!test.file.ends_with(".py")) return {};
  return Canary{test.file, read(test.file) + replace_all(std::string(kPythonCanary), "TOKEN", token)};
}

}  // namespace helix::workspace::validation
