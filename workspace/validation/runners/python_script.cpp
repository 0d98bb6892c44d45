#include "workspace/validation/runners/python.hpp"

namespace helix::workspace::validation {
namespace {

// tox, nox and their like give their commands an environment of their own making.
constexpr std::string_view kFollowChildren = R"py(
import subprocess

join_environment(os.environ, "PYTEST_PLUGINS", "helix_pytest", ",")
start_process = subprocess.Popen.__init__


def start_watched_process(process, *arguments, **options):
    if not is_testing() and options.get("env") is not None:
        options["env"] = dict(options["env"])
        join_environment(options["env"], "PYTHONPATH", HERE, ":")
    start_process(process, *arguments, **options)


subprocess.Popen.__init__ = start_watched_process
)py";

class PythonScript : public PythonRunner {
 public:
  std::string_view name() const override { return "python"; }

  /// A project that has a script of its own, as Django has, needs what that script sets up.
  std::optional<std::string> discover(const Place& place) const override {
    for (const char* script : {"runtests.py", "run_tests.py", "tests/runtests.py", "tests/run_tests.py"}) {
      if (!contains_any(place.read(script), {"unittest", "pytest", "django"})) continue;
      const std::string interpreter = python(place);
      return fmt::format("{}{} {}", interpreter.starts_with("PYTHONPATH=") ? "" : "PYTHONPATH=\"$PWD\" ",
                         interpreter, script);
    }
    return {};
  }

  void prepare(Launch& launch) const override {
    pytest_runner().prepare(launch);
    install(launch, "sitecustomize", std::string(kUnittestHook) + std::string(kFollowChildren));
  }
};

}  // namespace

const TestRunner& python_runner() {
  static const PythonScript runner;
  return runner;
}

}  // namespace helix::workspace::validation
