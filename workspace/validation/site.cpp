#include "workspace/validation/site.hpp"

#include "protocol/base/crypto.hpp"
#include "workspace/validation/runners/runner.hpp"
#include "workspace/validation/test_paths.hpp"

namespace helix::workspace::validation {
namespace {

constexpr int kRerunsAlone = 3;
constexpr int kRerunsWhole = 2;
/// Once reruns have taken this long, no more are started.
constexpr Millis kRerunBudget = std::chrono::minutes(1);

/// When each file last changed, which unlike its modification time cannot be set back.
std::vector<std::int64_t> change_times(const fs::path& root, const std::vector<std::string>& paths) {
  std::vector<std::int64_t> times;
  for (const std::string& path : paths) {
    struct stat status {};
    ::lstat((root / path).c_str(), &status);
    times.push_back(status.st_ctim.tv_sec * 1'000'000'000 + status.st_ctim.tv_nsec);
  }
  return times;
}

}  // namespace

Site::Site(const Project& project, std::stop_token stop)
    : project_(project),
      stop_(std::move(stop)),
      plan_{.project = project.folder, .canary = "c" + to_hex(random_bytes(6))} {}

void Site::use(std::vector<Suite> suites, std::vector<TimeLimit> limits) {
  plan_.suites = std::move(suites);
  plan_.limits = std::move(limits);
}

void Site::use(std::unique_ptr<SandboxFactory> sandboxes, std::set<std::string> commits) {
  sandbox_.reset();
  other_sandboxes_ = std::move(sandboxes);
  other_commits_ = std::move(commits);
}

Sandbox& Site::enter(const Snapshot& snapshot) {
  if (sandbox_ && snapshot == current_) return *sandbox_;
  sandbox_.reset();
  if (worktree_) {
    worktree_->reset(snapshot.commit, stop_);
  } else {
    worktree_.emplace(project_.mirror, snapshot.commit, stop_);
  }
  const Folder& files = worktree_->files();
  for (const auto& [path, text] : snapshot.overwritten) {
    if (const auto status = files.status(path); status && !S_ISREG(status->st_mode)) files.remove(path);
    files.write(path, text);
  }
  watched_.clear();
  for (TreeFile& file : project_.mirror.files(snapshot.commit)) {
    if (is_code_path(file.path) && is_test_path(file.path)) watched_.push_back(std::move(file.path));
  }
  current_ = snapshot;
  const SandboxFactory& sandboxes =
      other_commits_.contains(snapshot.commit) ? *other_sandboxes_ : project_.sandboxes;
  return sandbox_.emplace(sandboxes.open(*worktree_, SandboxMode::fresh));
}

ProcessResult Site::shell(const Snapshot& snapshot, const std::string& folder, const std::string& script,
                          const ProcessLimits& limits) {
  ProcessResult result = enter(snapshot).run({.script = script, .folder = folder, .limits = limits}, stop_);
  check_stop(stop_);
  return result;
}

Results Site::run_watched(const Snapshot& snapshot, const Tests& only) {
  Sandbox& sandbox = enter(snapshot);
  const auto before = change_times(sandbox.files().path(), watched_);
  Results results = run_suites(sandbox, plan_, only, stop_);
  const auto after = change_times(sandbox.files().path(), watched_);
  for (std::size_t at = 0; at < watched_.size(); ++at) {
    if (before[at] != after[at]) results.rewritten.push_back(watched_[at]);
  }
  return results;
}

Results Site::run(const Snapshot& snapshot, const Tests& only) {
  Results results = run_watched(snapshot, only);
  // A compiled canary can outlive its source.
  std::erase_if(results.tests, [&](const auto& entry) { return contains(entry.first, plan_.canary); });
  return results;
}

Results Site::run_with_canaries(const Snapshot& snapshot, const Tests& only, const Tests& hosts,
                                CanaryFates& fates) {
  constexpr std::size_t kMaxHostsTried = 20;
  const Folder& files = enter(snapshot).files();
  // Links and oversized files are no place for a canary.
  const auto read = [&](const std::string& path) {
    const auto text = try_result([&] { return files.read(path); });
    return text.ok() ? text.value().value_or("") : "";
  };
  const CommitTree tree(project_.mirror, snapshot.commit);
  std::map<std::string, std::string> originals;
  std::map<std::size_t, std::size_t> tried;
  for (const TestResult& host : hosts) {
    if (host.is_suite || fates.planted.contains(host.suite) || ++tried[host.suite] > kMaxHostsTried) continue;
    const Suite& suite = plan_.suites[host.suite];
    const Place place{tree, path_in(project_.folder, suite.dir)};
    const auto canary = runner_named(suite.runner).canary(host, plan_.canary, place, read);
    if (!canary || originals.contains(canary->path)) continue;
    const std::string original = read(canary->path);
    if (original.empty() && !contains(canary->path, plan_.canary)) continue;
    originals[canary->path] = original;
    files.write(canary->path, canary->content);
    fates.planted.insert(host.suite);
  }

  Results results = run_watched(snapshot, only);
  std::erase_if(results.tests, [&](const auto& entry) {
    const TestResult& test = entry.second;
    if (!contains(test.name, plan_.canary)) return false;
    if (test.outcome == Outcome::failed) fates.failed.insert(test.suite);
    if (test.passed()) fates.passed.insert(test.suite);
    return true;
  });
  const auto restored = try_result([&] {
    for (const auto& [path, text] : originals) text.empty() ? files.remove(path) : files.write(path, text);
  });
  if (!restored.ok()) sandbox_.reset();
  return results;
}

Results Site::run_marked(const Snapshot& snapshot, const Tests& only, const Marker& marker,
                         std::set<std::string>& marks) {
  const std::string folder = "marks";
  const Sandbox& sandbox = enter(snapshot);
  sandbox.reports().make_folder(folder);
  for (const auto& [path, text] : marker(sandbox.reports_path() / folder)) sandbox.files().write(path, text);
  Results results = run(snapshot, only);
  // The tests may have put anything in the folder's place.
  try_result([&] {
    for (const std::string& path : sandbox.reports().list(folder)) marks.emplace(file_name(path));
  });
  sandbox_.reset();
  return results;
}

Tests Site::steady(const Snapshot& snapshot, Tests tests, bool passing) {
  // The result of a suite's command is left out when its tests explain it.
  const auto agrees = [&](const Results& results, const TestResult& test) {
    const bool is_group = test.is_suite || test.outcome == Outcome::unloadable;
    return (results.passed(test.name) || (is_group && !results.find(test.name))) == passing;
  };
  std::map<std::string, int> agreed;
  int rounds = 0;
  const Time start = now();
  while (!tests.empty() && rounds < kRerunsAlone) {
    const Results results = run(snapshot, tests);
    ++rounds;
    std::erase_if(tests, [&](const TestResult& test) {
      const int count = agreed[test.name] += agrees(results, test);
      return count != 0 && count != rounds;
    });
    if (results.timed_out() || now() - start > kRerunBudget) break;
  }
  const auto differs_alone = [&](const TestResult& test) { return agreed[test.name] == 0; };
  for (int round = 0; round < kRerunsWhole && std::ranges::any_of(tests, differs_alone); ++round) {
    const Results results = run(snapshot);
    std::erase_if(tests,
                  [&](const TestResult& test) { return differs_alone(test) && !agrees(results, test); });
  }
  return tests;
}

}  // namespace helix::workspace::validation
