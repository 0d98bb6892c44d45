#pragma once

/// What a verdict says about places in a change. Paths are from the repository's root, and lines count
/// from 1.

#include "protocol/base/fields.hpp"

namespace helix {

/// Why an accepted change is `unverified`.
enum class UnverifiedKind {
  docs_only,       ///< it changes only documents and comments
  behaviour_kept,  ///< tests execute the changed lines, and still pass
  tests_changed,   ///< it deletes or loosens tests, or its edits to them prove nothing
  untested,        ///< the tests say nothing of it
  doubted,         ///< its code is suspect
};
constexpr auto enum_names(UnverifiedKind) {
  return names("docs_only", "behaviour_kept", "tests_changed", "untested", "doubted");
}

/// Something to read before trusting a change. It can only lower a verdict.
struct Doubt {
  std::string file;      ///< empty if it is about no one file
  std::size_t line = 0;  ///< 0 for the file as a whole
  std::string reason;

  HELIX_FIELDS(file, line, reason)
};

/// What a test expected before a change, and what it expects now.
struct Expectation {
  std::string file;
  std::size_t line = 0;
  std::string before;
  std::string after;

  HELIX_FIELDS(file, line, before, after)
};

struct LineRange {
  std::string file;
  std::size_t line = 0;
  std::size_t last_line = 0;

  HELIX_FIELDS(file, line, last_line)
};

/// `file:line`, with as much of it as is known.
std::string place_of(std::string_view file, std::size_t line);
/// `file:line: reason`.
std::string text_of(const Doubt& doubt);
/// `file:first-last`.
std::string text_of(const LineRange& lines);

}  // namespace helix
