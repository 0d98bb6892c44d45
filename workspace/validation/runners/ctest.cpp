#include "workspace/validation/runners/junit.hpp"

namespace helix::workspace::validation {
namespace {

class CTest : public JUnitRunner {
 public:
  std::string_view name() const override { return "ctest"; }

  std::optional<std::string> discover(const Place& place) const override {
    if (!contains_any(to_lower(place.read("CMakeLists.txt")), {"enable_testing", "include(ctest"})) return {};
    return R"sh(cmake -S . -B "$HELIX_BUILD" && cmake --build "$HELIX_BUILD" -j "$(nproc)" && ctest --test-dir "$HELIX_BUILD")sh";
  }

  bool recognises(std::string_view words) const override { return contains(words, " ctest "); }

  void prepare(Launch& launch) const override {
    std::vector<std::string> patterns;
    for (const std::string& name : launch.selectors()) patterns.push_back(escape_regex(name));
    const std::string only = patterns.empty() ? "" : "-R " + shell_quote("^(" + join(patterns, "|") + ")$");
    // CTest's own limit comes first, since it names the test that hung.
    const auto seconds = std::max<std::int64_t>(1, launch.timeout.count() / 2000);
    launch.intercept("ctest",
                     fmt::format(R"sh(exec ctest --timeout {} "$@" {} --output-junit "$reports/$$.xml")sh",
                                 seconds, only));
  }
};

}  // namespace

const TestRunner& ctest_runner() {
  static const CTest runner;
  return runner;
}

}  // namespace helix::workspace::validation
