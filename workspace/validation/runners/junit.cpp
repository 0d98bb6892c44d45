#include "workspace/validation/runners/junit.hpp"

#include <pugixml.hpp>

namespace helix::workspace::validation {
namespace {

TestResult read_test_case(pugi::xml_node node) {
  const std::string owner = node.attribute("classname").value();
  const std::string own = node.attribute("name").value();
  const bool is_class = own.empty() || own == "initializationError";
  TestResult test{.outcome = Outcome::passed, .file = node.attribute("file").value(), .selector = owner};
  if (is_class) {
    test.name = owner;
  } else {
    test.name = owner.empty() || owner == own ? own : owner + '.' + own;
  }
  if (const auto fault = node.child("failure") ? node.child("failure") : node.child("error")) {
    test.outcome = is_class ? Outcome::unloadable : Outcome::failed;
    test.message = fmt::format("{}\n{}\n{}", fault.attribute("message").value(), fault.text().get(),
                               node.child("system-out").text().get());
  } else if (node.child("skipped") || is_any(node.attribute("status").value(), {"notrun", "disabled"})) {
    test.outcome = Outcome::skipped;
  }
  return test;
}

}  // namespace

void JUnitRunner::collect(Launch& launch, const std::string& pattern) {
  // In find's patterns a star matches any number of folders.
  const std::string find =
      "find . -type f -path " + shell_quote("./" + replace_all(path_in("", pattern), "**/", "*"));
  launch.script =
      fmt::format("{0} -delete\n(\n{1}\n)\nstatus=$?\n{0} -exec cp --parents -t {2} {{}} +\nexit $status",
                  find, launch.script, shell_quote(launch.reports_folder));
}

Tests JUnitRunner::read(const Reports& reports) const {
  Tests tests;
  for (const std::string& file : reports.files) {
    pugi::xml_document document;
    if (!document.load_buffer(file.data(), file.size())) continue;
    document.find_node([&](pugi::xml_node node) {
      if (std::string_view(node.name()) == "testcase") tests.push_back(read_test_case(node));
      return false;
    });
  }
  return tests;
}

std::optional<Canary> JUnitRunner::canary(const TestResult& test, const std::string& token,
                                          const Place& place, const Reader& read) const {
  const std::string source = replace_all(std::string(before(test.selector, "$")), ".", "/") + ".java";
  for (const std::string& found : place.find({file_name(source)})) {
    if (!found.ends_with(source)) continue;
    const std::string path = path_in(place.folder, found);
    const bool is_jupiter = contains(read(path), "org.junit.jupiter");
    if (!is_jupiter && !contains(read(path), "org.junit.")) return {};
    const std::string package = replace_all(folder_of(source), "/", ".");
    return Canary{path_in(folder_of(path), canary_class(token) + ".java"),
                  fmt::format("{}public class {} {{\n  @{}.Test\n  public void fails() {{\n    "
                              "{}.assertEquals(1, 2);\n  }}\n}}\n",
                              package.empty() ? "" : "package " + package + ";\n\n", canary_class(token),
                              is_jupiter ? "org.junit.jupiter.api" : "org.junit",
                              is_jupiter ? "org.junit.jupiter.api.Assertions" : "org.junit.Assert")};
  }
  return {};
}

const TestRunner& junit_runner() {
  static const JUnitRunner runner;
  return runner;
}

}  // namespace helix::workspace::validation
