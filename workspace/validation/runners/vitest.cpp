#include "workspace/validation/runners/javascript.hpp"

namespace helix::workspace::validation {
namespace {

class Vitest : public JavaScriptRunner {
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

  Tests read(const Reports& reports) const override { return read_jest_json(reports); }

 private:
  std::string declare_test(const std::string& title, const std::string& body) const override {
    return fmt::format("import {{ test as {0} }} from 'vitest'; {0}('{0}', {1});", title, body);
  }
};

}  // namespace

const TestRunner& vitest_runner() {
  static const Vitest runner;
  return runner;
}

}  // namespace helix::workspace::validation
