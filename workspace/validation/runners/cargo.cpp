#include "workspace/validation/runners/runner.hpp"

namespace helix::workspace::validation {
namespace {

// The report leaves out what tests print, which has no bound. Messages come from the command's output.
constexpr std::string_view kCargoScript = R"sh(toolchain=()
if [[ $1 == +* ]]; then toolchain=("$1"); shift; fi
[[ $1 == test || $1 == t ]] || exec cargo "${toolchain[@]}" "$@"
shift
given=()
for argument; do [[ $argument =~ ^(-q|--quiet|--no-fail-fast)$ ]] || given+=("$argument"); done
[[ " $* " == *" -- "* ]] || given+=(--)
{
  CARGO_TERM_COLOR=never cargo "${toolchain[@]}" test --no-fail-fast "${given[@]}" "${filters[@]}" 2>&1 |
    tee -a /dev/fd/3 |
    grep -aE --line-buffered 'test .* \.\.\. |^test result|^running [0-9]|^failures:|^    [^ ]|^ +(Running|Doc-tests) ' >"$reports/$$.txt"
  exit "${PIPESTATUS[0]}"
} 3>&1
)sh";

/// Follows the output of one `cargo test`, a test program at a time. A test is named by its path in its
/// crate, `crate::module::test`.
class CargoLog {
 public:
  CargoLog(const Reports& reports, Tests& tests) : reports_(reports), tests_(tests) {}

  void read(std::string_view text) {
    for (const std::string_view line : split(text, '\n')) {
      const std::string_view words = trim(line);
      if (starts_with_any(words, {"Running ", "Doc-tests "})) {
        begin_program(words);
      } else if (glob_match("running [0-9]* test*", line)) {
        is_running_ = true;
      } else if (line.starts_with("test result:")) {
        end_program(true);
      } else if (line == "failures:") {
        listing_failures_ = true;
      } else if (listing_failures_) {
        if (const auto found = open_.find(std::string(words)); found != open_.end()) fail_test(found->first);
      } else if (contains(line, " ... ") && !crate_.empty()) {
        add_test(after(line, "test "));
      }
    }
    end_program(false);
  }

 private:
  void begin_program(std::string_view header) {
    end_program(false);
    root_.clear();
    if (header.starts_with("Doc-tests ")) {
      crate_ = replace_all(std::string(after(header, " ")), "-", "_");
      return;
    }
    // Running [unittests ]src/lib.rs (target/debug/deps/CRATE-HASH)
    const std::string_view source = before(header, " (");
    root_ = source.substr(source.rfind(' ') + 1);
    crate_ = before(file_name(header), "-");
  }

  void add_test(std::string_view line) {
    const std::string own(before(before(before(line, " ... "), " - should panic"), " - compile"));
    const std::string_view status = after(line, " ... ");
    TestResult test{crate_ + "::" + own, Outcome::not_run, "", root_, own};
    if (contains(own, "(line ")) {
      // An edit higher up in the file moves an example, so its line is no part of its name.
      test.name = crate_ + "::" + std::string(trim(before(own, "(line ")));
      test.file = test.selector = before(own, " - ");
    }
    if (status == "ok") test.outcome = Outcome::passed;
    if (status.starts_with("ignored")) test.outcome = Outcome::skipped;
    open_[own] = std::move(test);
    if (status == "FAILED") fail_test(own);
  }

  void fail_test(const std::string& own) {
    const std::string_view section = after(reports_.output, "---- " + own + " stdout ----\n");
    open_[own].outcome = Outcome::failed;
    open_[own].message = before(before(section, "\n---- "), "\nfailures:");
  }

  /// Where a test's own output hid its status, it passed unless it was in the list of failures.
  void end_program(bool finished) {
    for (auto& [own, test] : open_) {
      if (test.outcome == Outcome::not_run && finished) test.outcome = Outcome::passed;
      if (test.outcome == Outcome::not_run) mark_interrupted(test, reports_);
      tests_.push_back(std::move(test));
    }
    if (is_running_ && !finished) {
      tests_.push_back(
          {crate_, Outcome::unloadable, "It ended before all its tests had run.\n" + reports_.output});
    }
    open_.clear();
    is_running_ = false;
    listing_failures_ = false;
  }

  const Reports& reports_;
  Tests& tests_;
  std::string crate_;
  std::string root_;

  std::map<std::string, TestResult> open_;
  bool is_running_ = false;
  bool listing_failures_ = false;
};

class Cargo : public TestRunner {
 public:
  std::string_view name() const override { return "cargo"; }

  std::optional<std::string> discover(const Place& place) const override {
    if (!place.has("Cargo.toml")) return {};
    return contains(place.read("Cargo.toml"), "[workspace]") ? "cargo test --workspace" : "cargo test";
  }

  bool recognises(std::string_view words) const override { return glob_match("* cargo *test *", words); }

  void prepare(Launch& launch) const override {
    std::string filters = launch.only.empty() ? "" : launch.canary;
    for (const std::string& selector : launch.selectors()) filters += ' ' + shell_quote(selector);
    launch.intercept("cargo", fmt::format("filters=({})\n{}", filters, kCargoScript));
  }

  Tests read(const Reports& reports) const override {
    Tests tests;
    for (const std::string& file : reports.files) CargoLog(reports, tests).read(file);
    return tests;
  }

  std::optional<Canary> canary(const TestResult& test, const std::string& token, const Place& place,
                               const Reader& read) const override {
    // In a workspace, Cargo gives the path within a package, so the test's own text has to be found.
    const std::string declaration = fmt::format("fn {}(", last_word(test.selector));
    for (const std::string& found : place.find({"*.rs"})) {
      const std::string path = path_in(place.folder, found);
      const std::string text = read(path);
      if (!contains(text, declaration) || !contains(text, "test]")) continue;
      return Canary{path, fmt::format("{}\n#[test]\nfn {}() {{\n    assert_eq!(1, 2);\n}}\n", text, token)};
    }
    return {};
  }
};

}  // namespace

const TestRunner& cargo_runner() {
  static const Cargo runner;
  return runner;
}

}  // namespace helix::workspace::validation
