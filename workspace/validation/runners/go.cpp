#include "workspace/validation/runners/runner.hpp"

namespace helix::workspace::validation {
namespace {

// The report leaves out what tests print, which has no bound. Messages come from the command's output.
constexpr std::string_view kGoScript = R"sh([[ $1 == test ]] || exec go "$@"
shift
given=()
for argument; do [[ $argument == -failfast ]] || given+=("$argument"); done
{
  go test -json -count=1 "${options[@]}" "${given[@]}" 2>&1 | tee -a /dev/fd/3 |
    grep -av --line-buffered '"Action":"output"' >"$reports/$$.jsonl"
  exit "${PIPESTATUS[0]}"
} 3>&1
)sh";

std::string go_test_name(JsonView event) {
  const std::string package = event["Package"].string(before(event["ImportPath"].view(), " "));
  return event["Test"].exists() ? package + '.' + event["Test"].string() : package;
}

/// Shows each piece of output, with the test or package that printed it. The compiler's goes under the
/// empty name; older versions print it as plain text.
void for_each_go_output(std::string_view output, const std::function<void(std::string, std::string)>& show) {
  for (const std::string_view line : split(output, '\n')) {
    const bool is_event = line.starts_with('{') || line.ends_with("\"}");
    const JsonDoc event = is_event ? json_or_absent(line) : JsonDoc();
    std::string text = is_event ? event["Output"].string() : std::string(line) + '\n';
    if (text.starts_with("=== ")) continue;
    show(event["Action"].view() == "build-output" ? "" : go_test_name(event), std::move(text));
  }
}

class GoTest : public TestRunner {
 public:
  std::string_view name() const override { return "go"; }

  std::optional<std::string> discover(const Place& place) const override {
    const bool in_module = place.has("go.mod") || (place.is_project && place.tree.has("go.mod"));
    if (!in_module || place.find({"*.go"}).empty()) return {};
    return "go test ./...";
  }

  bool recognises(std::string_view words) const override { return contains(words, " go test "); }

  void prepare(Launch& launch) const override {
    // Go's own limit comes first, since it names the test that hung.
    std::string options = fmt::format("-timeout={}ms", launch.timeout.count() * 3 / 4);
    if (!launch.only.empty()) {
      std::string pattern = "^(" + join(launch.selectors(), "|");
      if (!launch.canary.empty()) pattern += "|Test_" + launch.canary;
      options += ' ' + shell_quote("-run=" + pattern + ")$");
    }
    launch.intercept("go", fmt::format("options=({})\n{}", options, kGoScript));
  }

  Tests read(const Reports& reports) const override {
    std::map<std::string, std::string> messages;
    for_each_go_output(reports.output, [&](const std::string& owner, const std::string& text) {
      if (messages[owner].size() < kMaxMessageBytes) messages[owner] += text;
    });
    std::map<std::string, TestResult> tests;
    std::set<std::string> explained;
    for (const std::string& file : reports.files) {
      for (const std::string_view line : split(file, '\n')) {
        if (line.starts_with("FAIL\t")) {
          const std::string package(before(after(line, "\t"), " "));
          tests[package] = {package, Outcome::unloadable, messages[""]};
        }
        const JsonDoc event = json_or_absent(line);
        const std::string_view action = event["Action"].view();
        if (!is_any(action, {"run", "pass", "fail", "skip"})) continue;
        const std::string name = go_test_name(event);
        const std::string package = event["Package"].string();
        if (!event["Test"].exists()) {
          if (action == "skip") tests[name] = {name, Outcome::empty};
          if (action != "fail" || explained.contains(package)) continue;
          tests[name] = {name, Outcome::unloadable, messages[""] + messages[name]};
          continue;
        }
        TestResult& test = tests[name];
        if (test.outcome == Outcome::failed) continue;  // under -count=N, one failure is enough
        test = {name, outcome_of(action), "", "", std::string(before(event["Test"].view(), "/"))};
        if (action == "run" || action == "fail") test.message = messages[name];
        if (action == "fail") explained.insert(package);
        if (action == "fail" && contains(test.message, "\npanic: ")) {
          const std::string rest = package + " (the tests after a panic)";
          tests[rest] = {rest, Outcome::not_run};
        }
      }
    }
    Tests results;
    for (auto& [name, test] : tests) {
      if (test.outcome == Outcome::not_run && !test.selector.empty()) mark_interrupted(test, reports);
      results.push_back(std::move(test));
    }
    return results;
  }

  std::string as_text(const std::string& output) const override {
    std::string all;
    for_each_go_output(output, [&](const std::string& /*owner*/, const std::string& text) { all += text; });
    return all;
  }

  std::optional<Canary> canary(const TestResult& test, const std::string& token, const Place& place,
                               const Reader& read) const override {
    for (const std::string& found : place.find({"*_test.go"})) {
      const std::string path = path_in(place.folder, found);
      if (!contains(test.name, folder_of(found) + '.' + test.selector)) continue;
      const std::string text = read(path);
      if (!contains(text, "func " + test.selector + "(") || !contains(text, "\"testing\"")) continue;
      return Canary{path, fmt::format("{}\nfunc Test_{}(t *testing.T) {{ t.Error(\"meant to fail\") }}\n",
                                      text, token)};
    }
    return {};
  }

 private:
  static Outcome outcome_of(std::string_view action) {
    if (action == "pass") return Outcome::passed;
    if (action == "fail") return Outcome::failed;
    return action == "skip" ? Outcome::skipped : Outcome::not_run;
  }
};

}  // namespace

const TestRunner& go_runner() {
  static const GoTest runner;
  return runner;
}

}  // namespace helix::workspace::validation
