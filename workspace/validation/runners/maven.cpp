#include "workspace/validation/runners/junit.hpp"

namespace helix::workspace::validation {
namespace {

class Maven : public JUnitRunner {
 public:
  std::string_view name() const override { return "maven"; }
  std::string_view language() const override { return "java"; }

  std::optional<std::string> discover(const Place& place) const override {
    if (!place.has("pom.xml")) return {};
    const bool use_wrapper = place.has("mvnw") && !place.succeeds("command -v mvn");
    return fmt::format("{} --batch-mode --offline test", use_wrapper ? "./mvnw" : "mvn");
  }

  bool recognises(std::string_view words) const override { return contains_any(words, {" mvn ", " mvnw "}); }

  void prepare(Launch& launch) const override {
    // One module's failure would keep the tests of the next from running.
    std::string options = "-Dmaven.test.failure.ignore=true";
    std::vector<std::string> classes;
    for (const std::string& owner : launch.selectors())
      classes.push_back(std::string(before(owner, "$")) + '*');
    // A class may be reported by a display name, which cannot be asked for.
    if (!classes.empty() && !contains(join(classes, ""), " ")) {
      if (!launch.canary.empty()) classes.push_back(canary_class(launch.canary));
      options +=
          " -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false -Dtest=" + join(classes, ",");
    }
    launch.prepend("MAVEN_OPTS", options, ' ');
    collect(launch, "*-reports/TEST-*.xml");
  }
};

}  // namespace

const TestRunner& maven_runner() {
  static const Maven runner;
  return runner;
}

}  // namespace helix::workspace::validation
