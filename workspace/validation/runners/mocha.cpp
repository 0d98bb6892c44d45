#include "workspace/validation/runners/javascript.hpp"

namespace helix::workspace::validation {
namespace {

constexpr std::string_view kMochaReporter = R"js(
const only = new Set(launch.only);
function narrow(suite) {
  suite.tests = suite.tests.filter((test) => !test.file || only.has(relative(process.cwd(), test.file)));
  suite.suites.forEach(narrow);
}
module.exports = function (runner) {
  if (only.size) narrow(runner.suite);
  runner.suite.bail(false);
  runner.on('suite', (suite) => suite.bail(false));
  runner.on('pass', (test) => report(test.file, test.titlePath(), 'passed'));
  runner.on('pending', (test) => report(test.file, test.titlePath(), 'skipped'));
  runner.on('fail', (test, error) => {
    console.log(`failed: ${test.fullTitle()}`);
    const titles = (test.type === 'hook' ? test.parent : test).titlePath();
    report(test.file, titles, test.type === 'hook' ? 'unloadable' : 'failed', error.stack || error);
  });
};
)js";

class Mocha : public JavaScriptRunner {
 public:
  std::string_view name() const override { return "mocha"; }

  void prepare(Launch& launch) const override {
    // Of several reporters, Mocha takes the last.
    add_arguments(launch, R"(/_?mocha(\.js)?$)", "^(-b|--bail|-w|--watch)$",
                  {"--reporter", add_reporter(launch, kMochaReporter)});
  }

  /// A test is selected by its file.
  Tests read(const Reports& reports) const override {
    Tests tests = read_result_lines(reports);
    for (TestResult& test : tests) test.selector = test.file.empty() ? "" : before(test.name, " > ");
    return tests;
  }

 private:
  std::string declare_test(const std::string& title, const std::string& body) const override {
    return fmt::format("(globalThis.it || globalThis.test)('{}', {});", title, body);
  }
};

}  // namespace

const TestRunner& mocha_runner() {
  static const Mocha runner;
  return runner;
}

}  // namespace helix::workspace::validation
