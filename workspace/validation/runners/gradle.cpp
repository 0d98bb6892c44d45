#include "workspace/validation/runners/junit.hpp"

namespace helix::workspace::validation {
namespace {

class Gradle : public JUnitRunner {
 public:
  std::string_view name() const override { return "gradle"; }
  std::string_view language() const override { return "java"; }

  std::optional<std::string> discover(const Place& place) const override {
    const Words scripts{"build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"};
    if (std::ranges::none_of(scripts, [&](auto name) { return place.has(name); })) return {};
    return fmt::format("{} --offline --no-daemon --no-build-cache --continue test",
                       place.has("gradlew") ? "./gradlew" : "gradle");
  }

  bool recognises(std::string_view words) const override {
    return contains_any(words, {" gradle ", " gradlew "});
  }

  void prepare(Launch& launch) const override { collect(launch, "*/test-results/*.xml"); }
};

}  // namespace

const TestRunner& gradle_runner() {
  static const Gradle runner;
  return runner;
}

}  // namespace helix::workspace::validation
