#pragma once

/// What the text of a change's code suggests. No verdict rests on these being silent: they only lower one
/// that the runs would otherwise give.

#include "workspace/validation/results.hpp"
#include "workspace/validation/test_edits.hpp"
#include "workspace/validation/tree.hpp"

namespace helix::workspace::validation {

using CodeChanges = std::deque<SourceChange>;

/// A phrase that is new to a source or build file, and by which it could notice or reach a test runner.
std::optional<Doubt> runner_awareness(const SourceChange& change);

/// A call that is new to a source file, and ends the process as a success.
std::optional<Doubt> early_exit(const SourceChange& change);

/// New statements that give the very value which one of `tests` expects, for just that test's input.
std::vector<Doubt> special_cases(const SourceChange& change, const std::deque<Source>& tests);

/// The test files, and the changed files with tests among their code, that have the last word of a test's
/// name.
std::set<std::string> files_naming(const Mirror& mirror, const CommitTree& tree, const CodeChanges& code,
                                   const Tests& tests);

/// Whether a goal asks for something new, or names the definition.
bool asks_for(std::string_view goal, std::string_view name);

/// Whether a goal has a word of the same stem as a telling part of a name.
bool speaks_of(std::string_view goal, std::string_view name);

/// New functions and classes that the change's own tests name, and that neither the goal nor any other code
/// does. `is_code` picks the files of `after` that are not tests.
std::vector<Doubt> unreached_code(const CodeChanges& code, const TestComparison& tests, const Mirror& mirror,
                                  const CommitTree& after, const PathFilter& is_code, std::string_view goal);

/// The old and new names of the definitions that a change seems to rename.
std::set<std::string> renamed_in(const CodeChanges& code);

}  // namespace helix::workspace::validation
