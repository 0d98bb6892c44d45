#include "workspace/validation/discovery.hpp"

#include "workspace/validation/commands.hpp"
#include "workspace/validation/runners/runner.hpp"
#include "workspace/validation/test_paths.hpp"

namespace helix::workspace::validation {
namespace {

constexpr std::size_t kMaxDiscoveredSuites = 32;
constexpr std::ptrdiff_t kMaxSuiteDepth = 3;

bool leaves_folder(const std::string& path) {
  return path.starts_with('/') || before(path_in("", path), "/") == "..";
}

/// The project's folder and those inside it that have a manifest, parents first, relative to it.
std::set<std::string> package_folders(const CommitTree& tree, const std::string& project) {
  std::set<std::string> folders{""};
  for (const std::string& path : tree.under(project)) {
    const std::string_view inner = below(project, path);
    const bool is_manifest =
        matches_any(file_name(inner), {"pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini",
                                       "requirements.txt", "Pipfile", "manage.py", "package.json", "go.mod",
                                       "Cargo.toml", "CMakeLists.txt", "pom.xml", "build.gradle*"});
    if (!is_manifest || std::ranges::count(inner, '/') > kMaxSuiteDepth) continue;
    const bool is_aside = std::ranges::any_of(split(folder_of(inner), '/'), [](std::string_view name) {
      return matches_any(name,
                         {".*", "_*", "vendor", "node_modules", "third?party", "extern*", "deps", "example*",
                          "sample*", "template*", "doc", "docs", "bench*", "fuzz", "fixtures"});
    });
    if (!is_aside && !is_test_path(inner)) folders.insert(folder_of(inner));
  }
  return folders;
}

bool starts_python(const Reach& reach, const CommitTree& tree) {
  return matches_any(reach.words, {"* python *", "* python[23]*", "*.py *", "* hatch *", "* pdm *",
                                   "* poetry *", "* uv *", "* coverage *"}) ||
         std::ranges::any_of(reach.entries.run, [&](const std::string& path) {
           return glob_match("#!*python*", before(tree.read(path), "\n"));
         });
}

class Discovery {
 public:
  Discovery(Site& site, const CommitTree& tree) : site_(site), tree_(tree), project_(site.project()) {}

  std::vector<Suite> discovered() const {
    std::vector<Suite> suites;
    std::vector<std::pair<std::string_view, std::string>> claimed;
    for (const std::string& dir : package_folders(tree_, project_.folder)) {
      const Place here = place(dir);
      for (const TestRunner* runner : all_runners()) {
        // A Go module leaves out the modules inside it. Any other package runs the tests of its members.
        const bool is_claimed = std::ranges::any_of(claimed, [&](const auto& claim) {
          return claim.first == runner->language() && runner != &go_runner() &&
                 (claim.second == dir || !below(claim.second, dir).empty());
        });
        if (is_claimed || suites.size() == kMaxDiscoveredSuites) continue;
        Suite suite{.name = dir, .dir = dir};
        if (runner->language() == "javascript" && has_test_script(here)) {
          suite.command = "npm test";
        } else if (const auto command = runner->discover(here)) {
          suite.command = *command;
          suite.runner = runner->name();
        } else {
          continue;
        }
        claimed.emplace_back(runner->language(), dir);
        suites.push_back(completed(suite));
      }
    }
    for (const char* target : {"test", "check"}) {
      if (suites.empty() && contains('\n' + place("").read("Makefile"), fmt::format("\n{}:", target))) {
        suites.push_back(completed({.command = fmt::format("make {}", target)}));
      }
    }
    return suites;
  }

  Suite completed(Suite suite) const {
    suite.dir = path_in("", suite.dir);
    const std::string folder = path_in(project_.folder, suite.dir);
    if (!suite.dir.empty() && tree_.under(folder).empty()) {
      fail(ErrorKind::invalid_params, "the suite's folder '{}' does not exist", one_line(suite.dir));
    }
    if (suite.command.empty()) {
      Place here = place(suite.dir);
      here.is_project = true;
      suite.command = runner_named(suite.runner).discover(here).value_or("");
      if (suite.command.empty()) {
        fail(ErrorKind::invalid_params, "found no {} tests in '{}'; give the suite a command", suite.runner,
             one_line("./" + folder));
      }
    }
    if (suite.runner.empty())
      suite.runner = (suite.junit.empty() ? recognised(folder, suite.command) : junit_runner()).name();
    return suite;
  }

 private:
  static bool has_test_script(const Place& here) {
    const std::string script = json_or_absent(here.read("package.json"))["scripts"]["test"].string();
    return !script.empty() && !contains(script, "no test specified");
  }

  /// A command that starts several runners is judged as a whole: reading one would hide the others.
  const TestRunner& recognised(const std::string& folder, const std::string& command) const {
    Reach reach;
    reach.follow(tree_, folder, command);
    std::vector<const TestRunner*> found;
    std::ranges::copy_if(all_runners(), std::back_inserter(found),
                         [&](const TestRunner* runner) { return runner->recognises(reach.words); });
    // What starts Python in a way of its own may start either of its runners, or both.
    const bool is_python =
        std::ranges::all_of(found, [](const TestRunner* runner) { return runner->language() == "python"; });
    const bool is_wrapped = contains_any(reach.words, {" tox ", " nox "});
    if (is_python && (found.size() > 1 || is_wrapped || (found.empty() && starts_python(reach, tree_))))
      return python_runner();
    return found.size() == 1 ? *found.front() : command_runner();
  }

  Place place(const std::string& dir) const {
    Place here{tree_, path_in(project_.folder, dir), dir.empty()};
    here.succeeds = [this, folder = here.folder](const std::string& script) {
      return site_.shell({tree_.commit()}, folder, script, {std::chrono::minutes(1)}).ok();
    };
    std::size_t nearest = 0;
    for (const std::string& path : project_.sandboxes.supplied()) {
      const std::string owner = folder_of(path);
      const bool is_above = owner == here.folder || !below(owner, here.folder).empty();
      if (!is_above || !contains(file_name(path), "env") || owner.size() < nearest) continue;
      const std::string relative = fs::path("/" + path).lexically_relative("/" + here.folder);
      if (!here.succeeds("test -x " + shell_quote(relative + "/bin/python"))) continue;
      here.venv = relative;
      nearest = owner.size() + 1;
    }
    return here;
  }

  Site& site_;
  const CommitTree& tree_;
  const Project& project_;
};

}  // namespace

void check_settings(const RepoSettings& settings) {
  std::set<std::string> taken;
  for (const Suite& suite : settings.suites) {
    if (!suite.runner.empty()) runner_named(suite.runner);
    if (suite.command.empty() && suite.runner.empty())
      fail(ErrorKind::invalid_params, "a suite needs a command or a runner");
    if (!suite.runner.empty() && (suite.runner == junit_runner().name()) == suite.junit.empty()) {
      fail(ErrorKind::invalid_params, "a suite's `junit` goes with the runner 'junit', which needs it");
    }
    if (leaves_folder(suite.dir) || leaves_folder(suite.junit)) {
      fail(ErrorKind::invalid_params, "a suite's `dir` and `junit` must lie inside the project");
    }
    for (const std::string& limit : {suite.timeout, suite.test_cpu}) {
      if (limit.empty() || parse_duration(limit).value_or(Millis()) > Millis()) continue;
      fail(ErrorKind::invalid_params, "the suite's limit '{}' is not a duration such as 45m",
           one_line(limit));
    }
    if (!suite.name.empty() && !taken.insert(suite.name).second) {
      fail(ErrorKind::invalid_params, "two suites are named '{}'", one_line(suite.name));
    }
  }
}

std::vector<Suite> find_suites(Site& site, const CommitTree& tree) {
  const RepoSettings& settings = site.project().settings;
  const Discovery discovery(site, tree);
  if (!settings.test.empty()) return {discovery.completed({.command = settings.test})};
  if (settings.suites.empty()) return discovery.discovered();

  std::vector<Suite> suites;
  std::set<std::pair<std::string, std::string>> taken;
  for (const Suite& given : settings.suites) {
    Suite& suite = suites.emplace_back(discovery.completed(given));
    if (suite.name.empty()) suite.name = suite.dir;
    // Two suites of one runner may have tests of one name.
    if (!taken.emplace(suite.name, suite.runner).second) suite.name = fmt::format("suite {}", suites.size());
  }
  return suites;
}

}  // namespace helix::workspace::validation
