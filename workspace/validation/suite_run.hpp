#pragma once

#include "workspace/sandbox/sandbox.hpp"
#include "workspace/validation/results.hpp"

namespace helix::workspace::validation {

inline constexpr Millis kDefaultSuiteTimeout = std::chrono::minutes(30);

struct TimeLimit {
  Millis suite = kDefaultSuiteTimeout;
  Millis test_cpu{};  ///< where the runner can stop one test and go on
};

/// What a suite is allowed on the base.
TimeLimit first_limit(const Suite& suite);
/// What each suite is allowed after a change, going by how long it took before.
std::vector<TimeLimit> derived_limits(const std::vector<Suite>& suites, const Results& base);

struct RunPlan {
  std::string project;        ///< the folder that suites are relative to
  std::vector<Suite> suites;  ///< with `command` and `runner` filled in
  std::vector<TimeLimit> limits;
  std::string canary;  ///< see `Launch::canary`
};

/// Runs every test, or at least those of `only` if there are any, on the sandbox's files as they are.
Results run_suites(Sandbox& sandbox, const RunPlan& plan, const Tests& only, const std::stop_token& stop);

/// Output as evidence: valid UTF-8, with no terminal colours, and at most about `max_bytes`.
std::string readable(std::string_view output, std::size_t max_bytes);

}  // namespace helix::workspace::validation
