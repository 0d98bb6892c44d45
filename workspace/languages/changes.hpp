#pragma once

/// Two versions of a file, compared statement by statement, so that layout and comments count for nothing.

#include "protocol/findings.hpp"
#include "workspace/languages/source.hpp"

namespace helix::workspace {

/// Statements that went, and those that came in their place: positions in each version's `statements`.
struct StatementHunk {
  std::vector<std::size_t> removed;
  std::vector<std::size_t> added;
  std::size_t follows = kNowhere;  ///< the statement of the new version before them
};

/// It stays where it is made, as a `Source` does.
class SourceChange {
 public:
  /// What lies in `Language::inline_tests` is left out, unless `with_tests`.
  SourceChange(const std::string& path, std::string old_text, std::string new_text, const Language* language,
               bool with_tests = false);

  const Source before;
  const Source after;
  std::vector<StatementHunk> hunks;

  /// Of every hunk, in order.
  std::vector<std::size_t> added() const;
  /// The definitions of the new version that the old one lacks, without those inside them.
  std::vector<std::size_t> new_definitions() const;
  /// Whether it does more than add definitions, imports and exports.
  bool alters_behaviour() const;
};

/// Whether a statement, as `Source::spelling` gives it, only imports or exports names.
bool is_import(std::string_view spelling);

/// The parameters and local variables that a function read before the change, and still has, but no longer
/// reads.
std::vector<Doubt> names_left_unused(const SourceChange& change);

}  // namespace helix::workspace
