#include "workspace/validation/runners/javascript.hpp"

namespace helix::workspace::validation {
namespace {

Outcome jest_outcome(std::string_view status) {
  if (status == "passed") return Outcome::passed;
  return status == "failed" ? Outcome::failed : Outcome::skipped;
}

/// Reads the JSON that Jest writes, and Vitest after it.
class JestJsonRunner : public JavaScriptRunner {
 public:
  Tests read(const Reports& reports) const override {
    Tests tests;
    for (const std::string& text : reports.files) {
      // Messages may hold half of a surrogate pair, which the parser would refuse.
      const JsonDoc report = json_or_absent(replace_all(valid_utf8(text), "\\ud", "\\u0"));
      for (const JsonView file : report["testResults"].items()) {
        const std::string path = file["name"].string();
        const std::string shown = fs::path(path).lexically_proximate(reports.folder);
        bool any_failed = false;
        for (const JsonView result : file["assertionResults"].items()) {
          TestResult test{shown, jest_outcome(result["status"].view()), "", path, shown};
          for (const JsonView title : result["ancestorTitles"].items()) {
            if (!title.view().empty()) test.name += " > " + title.string();
          }
          test.name += " > " + result["title"].string();
          for (const JsonView message : result["failureMessages"].items())
            test.message += message.string() + '\n';
          any_failed |= test.outcome == Outcome::failed;
          tests.push_back(std::move(test));
        }
        if (file["status"].view() == "failed" && !any_failed) {
          tests.push_back({shown, Outcome::unloadable, file["message"].string(), path, shown});
        }
      }
    }
    return tests;
  }
};

class Jest : public JestJsonRunner {
 public:
  std::string_view name() const override { return "jest"; }

  bool recognises(std::string_view words) const override {
    return JavaScriptRunner::recognises(words) || contains(words, " react-scripts test ");
  }

  void prepare(Launch& launch) const override {
    std::vector<std::string> arguments{"--json", "--outputFile=REPORT", "--ci", "--bail=0",
                                       "--passWithNoTests"};
    for (const std::string& file : launch.selectors())
      arguments.push_back(escape_regex(path_in(launch.folder, file)));
    launch.env["CI"] = "true";  // or react-scripts would watch for changes
    add_arguments(launch, R"(/jest(\.js)?$|/react-scripts/scripts/test)",
                  "^(-b|--bail(=.*)?|--json|--ci|--outputFile=.*|--watch(All)?|--passWithNoTests)$",
                  arguments);
  }

 private:
  std::string declare_test(const std::string& title, const std::string& body) const override {
    return fmt::format("globalThis.test('{}', {});", title, body);
  }
};

class Vitest : public JestJsonRunner {
 public:
  std::string_view name() const override { return "vitest"; }

  void prepare(Launch& launch) const override {
    std::vector<std::string> arguments{"--run", "--passWithNoTests", "--reporter=json", "--reporter=default",
                                       "--outputFile.json=REPORT"};
    for (const std::string& file : launch.selectors()) arguments.push_back(path_in(launch.folder, file));
    launch.env["CI"] = "true";  // or a missing snapshot would be written, and its test pass
    add_arguments(launch, R"(/vitest(\.mjs)?$)", "^--(run|watch|passWithNoTests|bail=.*|outputFile.*=.*)$",
                  arguments);
  }

 private:
  std::string declare_test(const std::string& title, const std::string& body) const override {
    return fmt::format("import {{ test as {0} }} from 'vitest'; {0}('{0}', {1});", title, body);
  }
};

}  // namespace

const TestRunner& jest_runner() {
  static const Jest runner;
  return runner;
}

const TestRunner& vitest_runner() {
  static const Vitest runner;
  return runner;
}

}  // namespace helix::workspace::validation
