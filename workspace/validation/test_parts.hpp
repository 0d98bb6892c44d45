#pragma once

/// Some files are partly tests: a Rust module, a docstring with examples, `pyproject.toml`, `package.json`,
/// `CMakeLists.txt`. These functions tell those parts from the rest.

#include <set>
#include <string>
#include <vector>

#include "workspace/languages/language.hpp"

namespace helix::workspace::validation {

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
