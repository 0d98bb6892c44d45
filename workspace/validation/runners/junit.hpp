#pragma once

#include "workspace/validation/runners/runner.hpp"

namespace helix::workspace::validation {

/// Any runner that writes JUnit XML. A test is named `class.name`, and selected by its class.
class JUnitRunner : public TestRunner {
 public:
  std::string_view name() const override { return "junit"; }
  void prepare(Launch& launch) const override { collect(launch, launch.suite.junit); }
  Tests read(const Reports& reports) const override;
  /// For tests in Java.
  std::optional<Canary> canary(const TestResult& test, const std::string& token, const Place& place,
                               const Reader& read) const override;

 protected:
  /// Removes the files that match before the command runs, so that none is stale, and reports them after.
  static void collect(Launch& launch, const std::string& pattern);
  static std::string canary_class(const std::string& token) { return "T" + token + "Test"; }
};

}  // namespace helix::workspace::validation
