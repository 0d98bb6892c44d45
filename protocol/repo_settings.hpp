#pragma once

#include <string>
#include <vector>

#include "protocol/base/fields.hpp"

namespace helix::workspace {

/// One command that runs tests: a `[[suite]]` of `.helix.toml`, or one that was discovered.
struct Suite {
  std::string name;      ///< put before its tests' names, as `name: test`; optional
  std::string command;   ///< empty for the runner's usual one
  std::string dir;       ///< where it runs, relative to the project
  std::string runner;    ///< how its results are read; empty to tell from the command
  std::string junit;     ///< a pattern for the JUnit XML files that it writes, relative to `dir`
  std::string timeout;   ///< for a run on the base, such as `45m`
  std::string test_cpu;  ///< the processor time that one Python test may use

  HELIX_FIELDS(name, command, dir, runner, junit, timeout, test_cpu)
};

inline constexpr std::string_view kRepoSettingsFile = ".helix.toml";

/// A project's `.helix.toml`, read from the base commit. Commands run in the project's folder.
struct RepoSettings {
  std::string setup;                 ///< installs what the tests need
  std::string test;                  ///< short for one suite; it takes the place of any others
  std::vector<Suite> suites;         ///< with neither, suites are discovered
  std::vector<std::string> checks;   ///< lint and type checks, which must get no worse
  std::string benchmark;             ///< compared before and after
  std::vector<std::string> protect;  ///< patterns of paths that no change may touch

  HELIX_FIELDS(setup, test, RENAMED("suite", suites), checks, benchmark, protect)
};

}  // namespace helix::workspace
