#pragma once

/// Where in a cluster a job can be done, and whether to believe a node that is not the mission's home.

#include "protocol/messages/jobs.hpp"

namespace helix::actors {

enum class JobLocation {
  home,        ///< it uses the checkout
  leader,      ///< it uses only commits
  slot,        ///< an attempt's work and validation
  home_first,  ///< the mission's own test runs, which another node takes on while the home is absent
};

struct JobNeeds {
  JobLocation place = JobLocation::home;
  std::string tie;  ///< why the slot has to be the home's
  std::vector<std::string> commits;
  std::string ref;        ///< the one that it reads or moves, if any
  bool spends = false;    ///< so it is not simply done again
  bool has_a_run = true;  ///< otherwise a caller is on the line, and nothing is waited for
};

JobNeeds needs_of(const JobRequest& request);

/// It leaves out what two runs on one machine may differ in: times, output, and which flaky tests failed.
BaselineDigest digest_of(const workspace::Baseline& baseline);

/// How another node's baseline differs from the home's; empty if it does not.
std::string shortfall(const BaselineDigest& home, const workspace::Baseline& here);

/// Why a reply from another node may be that node's fault, and not the work's; empty if it cannot be.
std::string doubt_about(const Job& job, const JobReply& reply);

/// Throws `authz_denied` if an executor's reply leads to another mission's refs, or to the mirror of another
/// home.
void require_own_work(const std::string& node, const MissionContext& context, const JobResult& done);

}  // namespace helix::actors
