#include "workspace/validation/runners/python.hpp"

namespace helix::workspace::validation {

const std::string_view kUnittestHook = R"py(
import importlib.machinery, importlib.util, traceback, unittest

# Django's workers cannot pass a failure back without a package that few have.
os.environ.setdefault("DJANGO_TEST_PROCESSES", "1")


def is_unloaded(test):
    return type(test).__name__ in ("_FailedTest", "ModuleSkipped")


def whole_name(part):
    """A module that was asked for by name, and does not load, is known by its last part alone."""
    for names in (argument.split(".") for argument in sys.argv[1:]):
        if part in names:
            return ".".join(names[: len(names) - names[::-1].index(part)])
    return part


def name_of(test):
    if is_unloaded(test):
        return whole_name(test._testMethodName)
    if type(test).__name__ == "_ErrorHolder":  # such as "setUpClass (module.Class)"
        return test.description.partition("(")[2].rstrip(")")
    return getattr(test, "test_case", test).id()


def narrow(suite):
    """Announces the tests that are wanted, and drops the others. Says whether any are left."""
    if not isinstance(suite, unittest.BaseTestSuite):
        name = name_of(suite)
        if not wanted(name) and not is_unloaded(suite):
            return False
        file = getattr(sys.modules.get(type(suite).__module__), "__file__", None)
        report(name, "not_run", selector=name, file=os.path.abspath(file) if file and not is_unloaded(suite) else "")
        return True
    for holder in ("_tests", "subsuites"):  # the second is that of Django's parallel suite
        if isinstance(getattr(suite, holder, None), list):
            setattr(suite, holder, [test for test in getattr(suite, holder) if test is not None and narrow(test)])
    return True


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


def reporting(run):
    def run_outermost(suite, result, *more, **options):
        if is_testing():
            return run(suite, result, *more, **options)
        begin()
        withdraw()
        narrow(suite)
        result.failfast = False
        if not isinstance(result, Reporting):
            result.__class__ = type("Result", (Reporting, type(result)), {})
        try:
            return run(suite, result, *more, **options)
        finally:
            end()

    return run_outermost


unittest.BaseTestSuite.__call__ = reporting(unittest.BaseTestSuite.__call__)
unittest.TestSuite.run = reporting(unittest.TestSuite.run)

# This module hides any other of its name, such as the one that isolates pip's builds.
hidden = importlib.machinery.PathFinder.find_spec(__name__, [entry for entry in sys.path if entry != HERE])
if hidden:
    hidden.loader.exec_module(importlib.util.module_from_spec(hidden))
)py";

namespace {

class Unittest : public PythonRunner {
 public:
  std::string_view name() const override { return "unittest"; }

  std::optional<std::string> discover(const Place& place) const override {
    if (python_runner().discover(place)) return {};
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

const TestRunner& unittest_runner() {
  static const Unittest runner;
  return runner;
}

}  // namespace helix::workspace::validation
