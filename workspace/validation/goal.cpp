#include "workspace/validation/goal.hpp"

#include "workspace/validation/commands.hpp"
#include "workspace/validation/strings.hpp"
#include "workspace/validation/test_paths.hpp"

namespace helix::workspace::validation {
namespace {

/// The files, packages and suites that do not load, and in which a test so named could be.
Tests possible_hiders(const Results& results, const std::string& name) {
  return results.where([&](const TestResult& group) {
    const bool is_bare = !contains(name, "/") || group.file.empty();
    return group.outcome == Outcome::unloadable &&
           (is_bare || is_within(group.name, name) || is_within(after(group.name, ": "), name));
  });
}

bool may_be_hidden(const Results& results, const CommitTree& tree, const std::string& name) {
  const std::string_view own = last_word(before(name, "["));
  return std::ranges::any_of(possible_hiders(results, name), [&](const TestResult& group) {
    return !tree.has(group.file) || contains(tree.read(group.file), own);
  });
}

std::string nearest_names(const Results& results, std::string_view name) {
  const auto likeness = [&](const TestResult& test) {
    std::int64_t shared = 0;
    for (std::size_t at = 0; at + 3 <= name.size(); ++at) shared += contains(test.name, name.substr(at, 3));
    return shared * 100 - std::ssize(test.name);
  };
  std::vector<std::pair<std::int64_t, std::string>> ranked;
  for (const auto& [known, test] : results.tests) {
    if (!test.is_suite) ranked.emplace_back(-likeness(test), one_line(known));
  }
  if (ranked.empty()) return "no tests were found";
  std::ranges::sort(ranked);
  std::vector<std::string> nearest;
  for (const auto& [rank, known] : ranked) {
    if (nearest.size() < 3) nearest.push_back(known);
  }
  return "the nearest are " + join(nearest, ", ");
}

/// False if the base has no such test.
bool add_named_target(const Reference& base, const CommitTree& tree, const std::string& name,
                      Targets& targets) {
  const Tests found = base.results.named(name);
  if (found.empty() && !may_be_hidden(base.results, tree, name)) return false;
  const auto proves = [&](const TestResult& test) { return test.is_failure() && !base.is_flaky(test.name); };
  if (found.empty() || std::ranges::any_of(found, proves)) {
    targets.tests.push_back(found.size() == 1 ? found.front().name : name);
    return true;
  }
  const TestResult& first = found.front();
  const char* why = base.is_flaky(first.name) ? "is flaky"
                    : first.passed()          ? "already passes"
                                              : "does not run";
  targets.notes.push_back(fmt::format("{} {} on the base, so it proves nothing", one_line(name), why));
  return true;
}

/// The program that a line of the shell's says it cannot start, unless a change could supply or mend it.
std::string unstartable_program(std::string_view line) {
  const std::string_view subject = line.substr(0, line.rfind(": "));
  std::string name(subject.substr(subject.rfind(' ') + 1));
  for (const char* quote : {"'", "‘", "’"}) name = replace_all(name, quote, "");
  const bool was_sought =
      line.ends_with("not found") || matches_any(line, {"env: *", "timeout: *", "*: Permission denied"});
  const bool is_installed = matches_any(name, {"/*", "*node_modules/*", "*venv/*"});
  return contains(line, ": ") && (is_installed || (was_sought && !contains(name, "/"))) ? name : "";
}

/// A program that one of the repository's own scripts lacks may be the very fault to mend.
void require_startable(const CommitTree& tree, const std::string& folder, const std::string& command,
                       const ProcessResult& result) {
  if (result.exit_code != 126 && result.exit_code != 127) return;
  Reach reach;
  reach.follow(tree, folder, command);
  const std::string output = readable(result.output, kMaxEvidenceBytes);
  for (const std::string_view line : split(output, '\n')) {
    const std::string name = unstartable_program(trim(line));
    if (name.empty() || !contains(reach.words, ' ' + to_lower(file_name(name)) + ' ')) continue;
    if (!reach.entries.run.empty() && !contains(command, name)) continue;
    fail(ErrorKind::invalid_params, "the check `{}` cannot run, so nothing was spent: {}: {}",
         one_line(command), one_line(name), result.exit_code == 127 ? "command not found" : "not executable");
  }
}

void add_check_target(Site& site, const CommitTree& tree, const std::string& command, Targets& targets) {
  const Snapshot base{tree.commit()};
  const std::string& folder = site.project().folder;
  const ProcessResult first = site.shell(base, folder, command, {kDefaultSuiteTimeout});
  require_startable(tree, folder, command, first);
  const int passes = first.ok() + run_check(site, base, command).passed;
  (passes == 0 ? targets.checks : targets.guards).push_back(command);
  if (passes == 0) return;
  targets.notes.push_back(fmt::format("`{}` {} on the base, so it proves nothing", one_line(command),
                                      passes == 1 ? "is flaky" : "already passes"));
}

void note_idle_patterns(const Project& project, const CommitTree& tree, Targets& targets) {
  TestList idle;
  for (const std::string& pattern : project.settings.protect) {
    if (!pattern_covers_any(pattern, project.folder, tree)) idle.add(pattern);
  }
  if (!idle.empty())
    targets.notes.push_back("protected patterns that match no file, and guard only new ones: " + idle.text());
}

}  // namespace

Targets choose_targets(Site& site, const Reference& base, const TargetRequest& request) {
  const CommitTree tree(site.project().mirror, base.summary.commit);
  Targets targets;
  if (!request.must_pass.empty() || !request.checks.empty()) {
    targets.proof = Proof::user_named;
    for (const std::string& name : request.must_pass) {
      if (add_named_target(base, tree, name, targets)) continue;
      fail(ErrorKind::invalid_params, "there is no test named '{}'; {}", one_line(name),
           nearest_names(base.results, name));
    }
    for (const std::string& command : request.checks) add_check_target(site, tree, command, targets);
  } else if (request.planned) {
    for (const std::string& name : *request.planned) {
      if (!add_named_target(base, tree, name, targets) && !trim(name).empty())
        targets.unwritten.push_back(name);
    }
    if (targets.tests.empty()) targets.proof = Proof::model_written;
  } else {
    targets.tests = list_of(base.failures()).names;
    targets.every_failure = true;
    if (!base.flaky.empty())
      targets.notes.push_back("flaky tests prove nothing: " + base.summary.flaky.text());
  }
  note_idle_patterns(site.project(), tree, targets);
  return targets;
}

Goal::Goal(const Reference& base, const Targets& targets) : base_(base) {
  std::map<std::string, TestResult> failing;
  std::map<std::string, TestResult> hiders;
  if (targets.every_failure && targets.tests.size() == kMaxListedTests) {
    for (const TestResult& test : base.failures()) failing[test.name] = test;
  }
  for (const std::string& name : targets.tests) {
    const Tests found = base.results.named(name);
    for (const TestResult& test : found) {
      if (test.is_failure() && !base.is_flaky(test.name)) failing[test.name] = test;
    }
    if (!found.empty()) continue;
    hidden_.push_back(name);
    for (const TestResult& group : possible_hiders(base.results, name)) hiders[group.name] = group;
  }
  for (const auto& [name, test] : failing) failing_.push_back(test);
  hiders.merge(failing);
  for (const auto& [name, test] : hiders) selection_.push_back(test);
}

Tests Goal::selection_with_neighbours() const {
  std::set<std::string> files;
  for (const TestResult& test : selection_) files.insert(test.file);
  Tests tests = base_.results.where([&](const TestResult& test) {
    return test.passed() && !test.file.ends_with(".rs") && !test.file.empty() && files.contains(test.file);
  });
  tests.insert(tests.end(), selection_.begin(), selection_.end());
  return tests;
}

void Goal::add_fates_within(const TestResult& group, const Results& results, Tests& fates) const {
  const TestResult* own = results.find(group.name);
  if (own && own->outcome == Outcome::empty) return;
  if (own && own->is_failure()) return fates.push_back(*own);
  const Tests inside = results.where([&](const TestResult& test) {
    const bool counts = test.outcome != Outcome::skipped && test.outcome != Outcome::empty;
    return counts && group.covers(test) && !base_.results.find(test.name);
  });
  fates.insert(fates.end(), inside.begin(), inside.end());
  if (inside.empty()) fates.push_back(results.fate_of(group));
}

Tests Goal::fates(const Results& results) const {
  Tests fates;
  for (const TestResult& test : failing_) {
    test.outcome == Outcome::unloadable ? add_fates_within(test, results, fates)
                                        : fates.push_back(results.fate_of(test));
  }
  for (const std::string& name : hidden_) {
    const Tests found = results.named(name);
    fates.insert(fates.end(), found.begin(), found.end());
    if (!found.empty()) continue;
    const Tests hiders = possible_hiders(results, name);
    fates.push_back(
        {name, Outcome::not_run, hiders.empty() ? "No test has this name." : hiders.front().message});
  }
  return fates;
}

Tests Goal::missed(const Results& results) const {
  Tests tests = fates(results);
  std::erase_if(tests, std::mem_fn(&TestResult::passed));
  return tests;
}

Tests Goal::reached(const Results& results) const {
  Tests tests = fates(results);
  std::erase_if(tests, std::not_fn(&TestResult::passed));
  return tests;
}

}  // namespace helix::workspace::validation
