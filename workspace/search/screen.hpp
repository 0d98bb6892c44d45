#pragma once

/// The C++ side of screen.py.

#include "workspace/search/candidate.hpp"

namespace helix::workspace {

enum class Screened {
  passes,
  fails,
  invalid,  ///< it does not compile
  unknown,  ///< it changes what runs on import
  slow,     ///< it ran out of time, or crashed
};
constexpr auto enum_names(Screened) { return names("passes", "fails", "invalid", "unknown", "slow"); }

/// Lines by path, counting from 1.
using ExecutedLines = std::map<std::string, std::vector<std::size_t>>;

struct Trace {
  ExecutedLines on_import;
  std::vector<ExecutedLines> tests;  ///< one for each test that failed; none if tracing did not work
};

/// Runs some of the failing tests, and gives the lines that they execute.
Trace trace_tests(Sandbox& sandbox, const SearchProblem& problem, Millis timeout,
                  const std::stop_token& stop);

/// Verdicts on the first so many one-line edits: it ends early after one that passes, or a few seconds.
std::vector<Screened> screen_edits(Sandbox& sandbox, const SearchProblem& problem,
                                   const std::vector<LineEdit>& edits, Millis timeout,
                                   const std::stop_token& stop);

}  // namespace helix::workspace
