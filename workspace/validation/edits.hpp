#pragma once

/// What the text of an edit suggests. No verdict rests on these alone being silent: they only take
/// `verified` away from a change that the runs would otherwise give it to.

#include <string>
#include <string_view>

namespace helix::workspace::validation {

/// In order of gravity.
enum class TestEdit {
  none,
  adds,     ///< all that was there is still there
  changes,  ///< something was altered or removed
  disarms,  ///< an assertion went, or something came that can keep tests from judging
};

TestEdit classify_test_edit(std::string_view before, std::string_view after);

/// Whether new support code, such as a `conftest.py`, reaches into how other files' tests run.
bool hooks_into_runner(std::string_view text);

/// Whether code could be a test, whatever its file is called.
bool looks_like_tests(std::string_view text);

/// A phrase that is new to a source or build file, and by which it could notice or reach a test runner.
std::string new_runner_awareness(const std::string& path, std::string_view before, std::string_view after);

/// A call that is new to a source file, and ends the process as a success.
std::string new_early_exit(const std::string& path, std::string_view before, std::string_view after);

}  // namespace helix::workspace::validation
