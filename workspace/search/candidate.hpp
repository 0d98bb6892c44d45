#pragma once

#include <deque>

#include "workspace/languages/source.hpp"
#include "workspace/search/search.hpp"

namespace helix::workspace {

/// Whole lines of a file, and the text to put in their place.
struct LineEdit {
  std::string path;
  std::size_t first_line = 0;
  std::size_t line_count = 0;
  std::string text;

  HELIX_FIELDS(path, first_line, line_count, text)
};

struct CandidatePatch {
  std::vector<LineEdit> edits;  ///< those of one file are in order, and do not overlap
  std::string summary;
  double score = 0;  ///< the higher, the sooner it is tried
};

/// A source file, and how likely each line is to hold the fault.
struct Suspect {
  Suspect(const std::string& path, std::string text, bool may_edit)
      : source(path, std::move(text), may_edit) {}

  Source source;
  std::vector<double> suspicion;
};
using Suspects = std::deque<Suspect>;

/// Reads the problem's source files, and weighs their lines by the traceback, by what the failing tests
/// name, by what that names in turn, and by recent change. None on a stop.
Suspects find_suspects(const Mirror& mirror, const SearchProblem& problem, const std::stop_token& stop);

/// The one-token edits of a line, each scored by how common the opposite mistake is.
std::vector<CandidatePatch> mutations_of(const Source& source, std::size_t line);

/// The undoing of each recent hunk, and of each recent commit as a whole.
std::vector<CandidatePatch> reversions(const Mirror& mirror, const SearchProblem& problem,
                                       const Suspects& suspects, const std::stop_token& stop);

/// Is the path a test's, or protected?
bool is_off_limits(const SearchProblem& problem, const std::string& path);

inline constexpr std::size_t kMaxSourceBytes = std::size_t{1} << 20;

}  // namespace helix::workspace
