#include "workspace/validation/runners/python.hpp"

namespace helix::workspace::validation {
namespace {

// As `sitecustomize`, this reaches every way of starting unittest, Django's included.
constexpr std::string_view kUnittestHook = R"py(
import sys, traceback, unittest

run_suite = unittest.TextTestRunner.run


def name_of(test):
    if type(test).__name__ in ("_FailedTest", "ModuleSkipped"):
        return test._testMethodName
    if type(test).__name__ == "_ErrorHolder":  # such as "setUpClass (module.Class)"
        return test.description.partition("(")[2].rstrip(")")
    return getattr(test, "test_case", test).id()


def narrow(suite):
    for test in suite._tests:
        if isinstance(test, unittest.BaseTestSuite):
            narrow(test)
        elif wanted(name_of(test)):
            file = getattr(sys.modules.get(type(test).__module__), "__file__", None) or ""
            report(name_of(test), "not_run", selector=name_of(test), file=os.path.abspath(file))
    suite._tests = [t for t in suite._tests if isinstance(t, unittest.BaseTestSuite) or wanted(name_of(t))]


class Reporting:
    outcome = None

    def startTest(self, test):
        self.outcome = ("skipped", "")
        report(name_of(test), "started")
        super().startTest(test)
        limit_cpu(True)

    def stopTest(self, test):
        limit_cpu(False)
        super().stopTest(test)
        report(name_of(test), *(self.outcome or ("skipped", "")))
        self.outcome = None

    def went_wrong(self, test, error):
        text = "".join(traceback.format_exception(*error))
        if type(test).__name__ == "_ErrorHolder":
            report(name_of(test), "unloadable", text, selector=name_of(test))
        elif type(test).__name__ == "_FailedTest":
            self.outcome = ("unloadable", text)
        else:
            self.outcome = ("errored" if error[0] is OutOfTime else "failed", text)

    def addSuccess(self, test):
        self.outcome = ("passed", "")
        super().addSuccess(test)

    def addError(self, test, error):
        self.went_wrong(test, error)
        super().addError(test, error)

    def addFailure(self, test, error):
        self.went_wrong(test, error)
        super().addFailure(test, error)

    def addSubTest(self, test, subtest, error):
        if error:
            self.went_wrong(test, error)
        super().addSubTest(test, subtest, error)

    def addUnexpectedSuccess(self, test):
        self.outcome = ("failed", "The test was expected to fail.")
        super().addUnexpectedSuccess(test)


def run(runner, suite):
    unittest.TextTestRunner.run = run_suite
    leave_environment("PYTHONPATH", HERE, ":")
    begin()
    if isinstance(suite, unittest.BaseTestSuite) and hasattr(suite, "_tests"):
        narrow(suite)
    runner.failfast = False
    runner.resultclass = type("Result", (Reporting, runner.resultclass), {})
    return run_suite(runner, suite)


unittest.TextTestRunner.run = run
)py";

class Unittest : public PythonRunner {
 public:
  std::string_view name() const override { return "unittest"; }

  std::optional<std::string> discover(const Place& place) const override {
    auto tests = own_tests(place, {"test*.py"});
    std::erase_if(tests, [&](const std::string& test) { return !contains(place.read(test), "TestCase"); });
    if (tests.empty()) return {};
    if (place.has("manage.py")) return python(place) + " manage.py test";
    // Discovery does not enter a folder that is not a package.
    const std::string top(before(tests.front(), "/"));
    const bool reachable = top == tests.front() || place.has(top + "/__init__.py");
    return python(place) + " -m unittest discover" + (reachable ? "" : " -s " + shell_quote(top));
  }

  bool recognises(std::string_view words) const override {
    return contains_any(words, {" unittest ", " manage.py test "});
  }

  void prepare(Launch& launch) const override { install(launch, "sitecustomize", kUnittestHook); }
};

}  // namespace

const Runner& unittest_runner() {
  static const Unittest runner;
  return runner;
}

}  // namespace helix::workspace::validation
