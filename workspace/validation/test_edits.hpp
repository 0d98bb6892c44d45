#pragma once

/// What a change does to existing tests, going by their text.

#include <deque>
#include <set>

#include "protocol/validation.hpp"
#include "workspace/languages/changes.hpp"

namespace helix::workspace::validation {

/// In order of gravity.
enum class TestEdit {
  none,
  adds,     ///< all that was there is still there
  changes,  ///< something was altered or removed
  disarms,  ///< an assertion was, or something came that can keep tests from judging
};

/// A statement of a test that gives way to another.
struct Rewrite {
  Expectation expectation;
  std::string test;            ///< the name or title of the function that it is in
  bool may_be_weaker = false;  ///< an assertion has lost a value or its exactness
  bool fails_on_base = false;  ///< its test does, as it now is; only a run can tell
};

struct TestEdits {
  TestEdit gravest = TestEdit::none;
  TestList files;         ///< those that are not just added to
  bool has_news = false;  ///< tests do more than import names, and follow the code's renames
  std::vector<Doubt> loosenings;
  std::vector<Rewrite> rewrites;

  void record(const std::string& path, TestEdit edit);
};

/// Compares all of a change's tests at once, since one may move from file to file.
class TestComparison {
 public:
  /// With no language, lines are compared. `first_line` is where the texts lie in the file, if they are a
  /// part of it.
  void add(const std::string& path, std::string before, std::string after, const Language* language,
           std::size_t first_line = 0);

  /// `renamed` has the old and new names of what the change renames in the code.
  void conclude(const std::set<std::string>& renamed, TestEdits& edits) const;

  struct File : SourceChange {
    using SourceChange::SourceChange;
    std::size_t first_line = 0;
  };
  const std::deque<File>& files() const { return files_; }

 private:
  std::deque<File> files_;
};

/// Whether new support code, such as a `conftest.py`, reaches into how other files' tests run.
bool hooks_into_runner(std::string_view text);

/// Whether code could be a test, whatever its file is called.
bool looks_like_tests(std::string_view text);

}  // namespace helix::workspace::validation
