#include "workspace/validation/runners/javascript.hpp"

namespace helix::workspace::validation {
namespace {

class Jest : public JavaScriptRunner {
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

  Tests read(const Reports& reports) const override { return read_jest_json(reports); }

 private:
  std::string declare_test(const std::string& title, const std::string& body) const override {
    return fmt::format("globalThis.test('{}', {});", title, body);
  }
};

}  // namespace

const TestRunner& jest_runner() {
  static const Jest runner;
  return runner;
}

}  // namespace helix::workspace::validation
