#include "workspace/validation/results.hpp"

#include "workspace/validation/strings.hpp"

namespace helix::workspace {

namespace validation {
namespace {

/// Whether `part` is some of the last pieces of `name`, or of the test that `name` is a case of.
bool is_end_of(std::string_view part, std::string_view name) {
  for (auto at = name.find(part, 1); at != std::string_view::npos; at = name.find(part, at + 1)) {
    const std::string_view rest = name.substr(at + part.size());
    if (contains(":./ ", name.substr(at - 1, 1)) &&
        (rest.empty() || starts_with_any(rest, {"[", "(", "/", "::", " > "}))) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool is_within(std::string_view group, std::string_view name) {
  return name.starts_with(group) &&
         starts_with_any(name.substr(group.size()), {"::", ".", "/", " > ", " - ", "[", "("});
}

bool TestResult::covers(const TestResult& test) const {
  return suite == test.suite && !test.is_suite && (is_suite || is_within(name, test.name));
}

const TestResult* Results::find(const std::string& name) const {
  const auto found = tests.find(name);
  return found == tests.end() ? nullptr : &found->second;
}

bool Results::passed(const std::string& name) const {
  const TestResult* test = find(name);
  return test && test->passed();
}

bool Results::timed_out() const { return std::ranges::any_of(suites, &SuiteRun::timed_out); }

const TestResult* Results::blocker_of(const TestResult& test) const {
  for (const auto& [name, other] : tests) {
    if (other.outcome == Outcome::unloadable && other.covers(test)) return &other;
  }
  return nullptr;
}

TestResult Results::fate_of(const TestResult& test) const {
  const TestResult* own = find(test.name);
  if (own && own->outcome != Outcome::not_run) return *own;
  TestResult fate = test;
  fate.overrun = test.suite < suites.size() ? suites[test.suite].overrun : "";
  if (const TestResult* blocker = blocker_of(test)) {
    fate.outcome = Outcome::errored;
    fate.message = blocker->message;
  } else {
    fate.outcome = Outcome::not_run;
    fate.message = clip_middle(suites[test.suite].output, kMaxMessageBytes);
  }
  return fate;
}

Tests Results::where(const std::function<bool(const TestResult&)>& wanted) const {
  Tests found;
  for (const auto& [name, test] : tests) {
    if (wanted(test)) found.push_back(test);
  }
  return found;
}

Tests Results::named(const std::string& name) const {
  if (const TestResult* test = find(name)) return {*test};
  if (name.empty()) return {};
  const std::string path = path_in("", name);
  Tests found = where([&](const TestResult& test) { return is_within(path, test.name); });
  if (!found.empty()) return found;
  // Maven's users write `Class#method`.
  const std::string dotted = replace_all(name, "#", ".");
  return where([&](const TestResult& test) { return !test.is_suite && is_end_of(dotted, test.name); });
}

TestList list_of(const Tests& tests) {
  TestList list;
  for (const TestResult& test : tests) list.add(test.name);
  return list;
}

Tests without(Tests all, const Tests& some) {
  std::set<std::string_view> names;
  for (const TestResult& test : some) names.insert(test.name);
  std::erase_if(all, [&](const TestResult& test) { return names.contains(test.name); });
  return all;
}

Tests both(Tests first, const Tests& second) {
  std::ranges::move(without(second, first), std::back_inserter(first));
  return first;
}

std::string overrun_clause(const Tests& tests) {
  const auto stopped =
      std::ranges::find_if(tests, [](const TestResult& test) { return !test.overrun.empty(); });
  return stopped == tests.end() ? "" : fmt::format(" in a run that was stopped because {}", stopped->overrun);
}

std::string evidence(const Tests& tests) {
  std::string text;
  std::set<std::string_view> told;
  for (const TestResult& test : tests) {
    if (text.size() >= kMaxEvidenceBytes) break;
    text +=
        fmt::format("--- {} ({})\n", test.name, replace_all(std::string(name_of(test.outcome)), "_", " "));
    if (!test.message.empty() && told.insert(test.message).second) text += test.message + '\n';
  }
  return clip(valid_utf8(text), kMaxEvidenceBytes);
}

}  // namespace validation
}  // namespace helix::workspace
