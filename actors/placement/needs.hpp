#pragma once

/// Where in a cluster a job can be done, and whether to believe a node that is not the mission's home.

#include "actors/executor/jobs.hpp"

namespace helix::actors {

enum class Place {
  home,        ///< it uses the checkout
  leader,      ///< it uses only commits
  slot,        ///< an attempt's work and validation
  home_first,  ///< the mission's own test runs, which another node takes on while the home is absent
};

struct Needs {
  Place place = Place::home;
  std::string tie;  ///< why the slot has to be the home's
  std::vector<std::string> commits;
  std::string ref;        ///< the one that it reads or moves, if any
  bool spends = false;    ///< so it is not simply done again
  bool has_a_run = true;  ///< otherwise a caller is on the line, and nothing is waited for
};

Needs needs_of(const Order& order);

/// It leaves out what two runs on one machine may differ in: times, output, and which flaky tests failed.
BaselineDigest digest_of(const workspace::Baseline& baseline);

/// How another node's baseline differs from the home's; empty if it does not.
std::string shortfall(const BaselineDigest& home, const workspace::Baseline& here);

/// Why a reply from another node may be that node's fault, and not the work's; empty if it cannot be.
std::string doubt_about(const Order& order, const Json& reply);

}  // namespace helix::actors
