#pragma once

#include "workspace/validation/runners/runner.hpp"

namespace helix::workspace::validation {

/// What the runners of JavaScript and TypeScript share.
class JavaScriptRunner : public TestRunner {
 public:
  std::string_view language() const override { return "javascript"; }
  /// Finds a runner that the package depends on but has no `test` script for.
  std::optional<std::string> discover(const Place& place) const override;
  bool recognises(std::string_view words) const override;
  std::optional<Canary> canary(const TestResult& test, const std::string& token, const Place& place,
                               const Reader& read) const override;

 protected:
  /// JavaScript that declares the test `title` with the function `body`, at the end of any test file.
  virtual std::string declare_test(const std::string& title, const std::string& body) const = 0;

  /// Gives these options to every Node.js process, even where a script sets NODE_OPTIONS itself.
  static void add_node_options(Launch& launch, const std::string& options);
  /// Adds arguments to the process whose script matches `program`, and drops those that match `dropped`.
  /// Both are regular expressions. `REPORT` in an argument stands for a new report file.
  static void add_arguments(Launch& launch, std::string_view program, std::string_view dropped,
                            const std::vector<std::string>& arguments);
  /// A module that starts with `report(file, titles, outcome, message)`, for `read_result_lines`.
  static std::string add_reporter(Launch& launch, std::string_view source);
};

}  // namespace helix::workspace::validation
