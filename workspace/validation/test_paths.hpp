#pragma once

/// What a path's name alone says about its file.

#include <optional>
#include <string>
#include <string_view>

#include "workspace/validation/tree.hpp"

namespace helix::workspace::validation {

/// A program's source, in a language that we know of.
bool is_code_path(std::string_view path);

/// Named as tests are, such as `test_a.py` or `a.spec.ts`.
bool has_test_name(std::string_view path);
/// In a folder for tests and their data, such as `tests` or `__snapshots__`.
bool is_in_test_folder(std::string_view path);
inline bool is_test_path(std::string_view path) { return has_test_name(path) || is_in_test_folder(path); }

/// A file that says how tests are run, or that a runner or interpreter loads by itself.
bool is_runner_config(std::string_view path);
/// A file that says what a linter or type checker accepts.
bool is_check_config(std::string_view path);
/// For a Python file or package that would be imported in place of a runner, the folder that holds it.
std::optional<std::string> shadows_runner(std::string_view path);

// The patterns of `--protect` and of `protect` in `.helix.toml`.

/// A pattern from the command line, with a path of this machine or one through `..` turned into one from
/// the repository's `root`. Throws `invalid_params` if it lies outside. `folder` is the project's.
std::string pattern_in_repository(const std::string& given, const fs::path& root, const std::string& folder,
                                  const CommitTree& base);

/// The patterns with each `{a,b}` spelled out. Throws `invalid_params` if that gives too many.
std::vector<std::string> expand_braces(std::vector<std::string> patterns);

/// As in .gitignore: a bare name matches at any depth, and a folder stands for all that is in it.
bool pattern_covers(const std::string& pattern, const std::string& folder, const std::string& path);
bool pattern_covers_any(const std::string& pattern, const std::string& folder, const CommitTree& tree);

}  // namespace helix::workspace::validation
