#pragma once

#include "workspace/validation/runners/runner.hpp"

namespace helix::workspace::validation {

/// What pytest and unittest share.
class PythonRunner : public TestRunner {
 public:
  std::string_view language() const override { return "python"; }
  Tests read(const Reports& reports) const override { return read_result_lines(reports); }
  std::optional<Canary> canary(const TestResult& test, const std::string& token, const Place& place,
                               const Reader& read) const override;

 protected:
  /// The test files so named that are this place's own, rather than those of a project inside it.
  static std::vector<std::string> own_tests(const Place& place, Words name_patterns);
  /// The start of a command that runs the place's Python and finds its packages.
  static std::string python(const Place& place, std::string_view fallback = "python3");
  /// Makes `module` importable. It gets the functions of `kPythonPrelude`.
  static void install(Launch& launch, const std::string& module, std::string_view source);
};

/// For `install`, as `sitecustomize`: reports the tests that unittest runs, however it is started.
extern const std::string_view kUnittestHook;

}  // namespace helix::workspace::validation
