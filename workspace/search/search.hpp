#pragma once

/// Searches that repair failing tests with no model: `revert` undoes recent hunks, and `mutate` tries
/// one-token edits, likeliest first. Neither edits a test.

#include <set>

#include "protocol/strategy.hpp"
#include "workspace/sandbox/sandbox.hpp"

namespace helix::workspace {

struct SearchProblem {
  std::string commit;                      ///< where the tests fail
  std::vector<std::string> failing_tests;  ///< as their runner names them
  std::string output;                      ///< what they printed
  std::string folder;                      ///< where they run, relative to the root
  /// A command that starts pytest, to which test names can be added, such as `.venv/bin/python -m pytest`.
  /// With it, lines are traced and edits are screened in one process, which is far quicker. May be empty.
  std::string pytest;
  PathFilter is_protected;  ///< paths to leave alone besides tests; may be empty
};

struct SearchBid {
  std::string summary;
  std::vector<std::string> files;
  double confidence = 0;  ///< 0 when there is nothing to try
};

/// Reads the mirror and runs nothing.
SearchBid bid_search(SearchKind kind, const Mirror& mirror, const SearchProblem& problem);

struct SearchOptions {
  /// Do the failing tests pass with the worktree's files as they are now? It must give up, and say no,
  /// after `timeout`, since an edit can loop for ever. It is first called with nothing changed.
  std::function<bool(Millis timeout)> targets_pass;
  /// Asked about each candidate that passes them; no makes the search carry on. Run the whole suite here,
  /// without resetting this worktree. Empty accepts the first.
  std::function<bool()> accept;
  std::set<std::string> refused;  ///< `candidate`s of earlier searches, not to be offered again
  Millis budget = std::chrono::minutes(3);
};

struct SearchOutcome {
  bool found = false;
  std::string candidate;  ///< a stable name for the edit
  std::string summary;    ///< the edit in one line, or why there is none
  std::size_t trials = 0;
  /// What it edited. Trials may have left other files behind, so `Mirror::graft` only these from a snapshot.
  std::set<std::string> files;
};

/// Searches in a sandbox whose worktree is at the problem's commit. The edit that it finds is left in the
/// files; otherwise they are as they were. A stop ends it as the budget does.
SearchOutcome run_search(SearchKind kind, const Mirror& mirror, Sandbox& sandbox,
                         const SearchProblem& problem, const SearchOptions& options,
                         const std::stop_token& stop = {});

}  // namespace helix::workspace
