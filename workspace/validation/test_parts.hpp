#pragma once

/// Some files are partly tests: a Rust module, a docstring with examples, `pyproject.toml`, `package.json`,
/// `CMakeLists.txt`. These functions tell those parts from the rest.

#include <set>
#include <string>
#include <vector>

namespace helix::workspace::validation {

struct TestPart {
  std::string key;  ///< the same in both versions of a file, and unique in each
  std::size_t begin = 0;
  std::size_t end = 0;
  bool is_setting = false;  ///< it bears on other tests, so even adding it is a change to them
  bool is_movable = true;   ///< it means the same at the end of the file
};

struct PartRules {
  std::set<std::string> package_scripts;  ///< the scripts that tests and checks are run through
  bool has_doctests = false;
  bool has_checks = false;  ///< so the settings of linters count too
};

/// In order, and not overlapping.
std::vector<TestPart> test_parts(const std::string& path, std::string_view text, const PartRules& rules);

/// `host` with the test parts of `donor` in place of its own.
std::string with_test_parts_of(const std::string& path, std::string_view host, std::string_view donor,
                               const PartRules& rules);

}  // namespace helix::workspace::validation
