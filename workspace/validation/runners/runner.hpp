#pragma once

/// A runner is told what to do through the environment and through stand-ins on the PATH, not by editing
/// its command, so it gives per-test results even from inside `npm test`, a Makefile or a script.

#include "workspace/process/process.hpp"
#include "workspace/validation/results.hpp"
#include "workspace/validation/strings.hpp"
#include "workspace/validation/tree.hpp"

namespace helix::workspace::validation {

/// A folder that may hold a suite.
struct Place {
  const CommitTree& tree;
  std::string folder;
  bool is_project = false;  ///< the folder that the mission was started on
  /// The checkout's virtual environment for this folder, relative to it; empty if it has none.
  std::string venv;
  /// Tries a command in the folder.
  std::function<bool(const std::string& script)> succeeds;

  bool has(std::string_view name) const { return tree.has(path_in(folder, name)); }
  std::string read(std::string_view name) const { return tree.read(path_in(folder, name)); }
  /// The files at any depth whose names match, relative to the folder.
  std::vector<std::string> find(Words name_patterns) const;
};

/// One run of a suite, which its runner adapts. Folders are as the command sees them.
struct Launch {
  Suite suite;
  std::string script;
  Env env;                                    ///< starts as the sandbox's own
  std::map<std::string, std::string> inputs;  ///< files to put in `inputs_folder`
  std::string folder;                         ///< where it runs
  std::string inputs_folder;
  std::string reports_folder;  ///< empty; a runner leaves a file here as soon as it starts
  Tests only;                  ///< empty for all; running more than these does no harm
  std::string canary;          ///< the token in the name of a canary, which must run too
  Millis timeout{};
  Millis test_cpu_limit{};

  /// The distinct selectors of `only`.
  std::vector<std::string> selectors() const;
  /// Adds to the front of a list such as PATH.
  void prepend(const std::string& variable, const std::string& value, char separator);
  /// Puts a bash script before `program` on the PATH. In it, `program` is the real one again.
  void intercept(const std::string& program, std::string_view script);
};

/// What a run left.
struct Reports {
  std::vector<std::string> files;
  std::string output;
  std::string folder;  ///< where the command ran
  bool timed_out = false;
};

/// A file that holds one more test, which passes only if tests or assertions have lost their teeth.
struct Canary {
  std::string path;
  std::string content;
};

/// Stateless; any thread may call it.
class TestRunner {
 public:
  virtual ~TestRunner() = default;

  virtual std::string_view name() const = 0;
  /// Runners of one language look for the same tests, so the first to find them has them.
  virtual std::string_view language() const { return name(); }
  /// The command that runs the tests of this place, if it has any.
  virtual std::optional<std::string> discover(const Place& /*place*/) const { return {}; }
  /// Whether a command starts this runner. `words` are its words in lower case, with paths cut down to
  /// file names, and a space on each side.
  virtual bool recognises(std::string_view /*words*/) const { return false; }
  virtual void prepare(Launch& /*launch*/) const {}
  /// A result's `file` may be absolute, or relative to where the command ran.
  virtual Tests read(const Reports& reports) const = 0;
  /// The output as it would have been without `prepare`.
  virtual std::string as_text(const std::string& output) const { return output; }
  /// Gives a file's text as the run will see it.
  using Reader = std::function<std::string(const std::string& path)>;
  /// A canary with `token` in its name, to run in the same process as `test`.
  virtual std::optional<Canary> canary(const TestResult& /*test*/, const std::string& /*token*/,
                                       const Place& /*place*/, const Reader& /*read*/) const {
    return {};
  }
};

const TestRunner& pytest_runner();
const TestRunner& unittest_runner();
/// Any command that starts pytest or unittest in its own way: a script, tox or nox.
const TestRunner& python_runner();
const TestRunner& jest_runner();
const TestRunner& vitest_runner();
const TestRunner& mocha_runner();
const TestRunner& node_runner();
const TestRunner& go_runner();
const TestRunner& cargo_runner();
const TestRunner& ctest_runner();
const TestRunner& maven_runner();
const TestRunner& gradle_runner();
const TestRunner& junit_runner();
const TestRunner& tap_runner();
/// Any command: one test, by its exit status, unless it prints TAP.
const TestRunner& command_runner();

/// In the order in which they are offered a place.
const std::vector<const TestRunner*>& all_runners();
/// Throws `invalid_params` for an unknown name.
const TestRunner& runner_named(std::string_view name);

/// Reads the reports of our own plug-ins: a JSON `TestResult` a line. A test may be announced as
/// `not_run`, and as `started`, before its result; one that only started brought the run down.
Tests read_result_lines(const Reports& reports);

/// The result of a test that was running when its process ended.
void mark_interrupted(TestResult& test, const Reports& reports);

}  // namespace helix::workspace::validation
