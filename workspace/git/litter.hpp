#pragma once

/// What tools leave behind, and nobody means to commit even when no ignore rule names it.

#include <algorithm>
#include <array>
#include <string_view>

#include "protocol/base/file.hpp"

namespace helix::workspace {

inline constexpr std::string_view kLitterPatterns =
    "__pycache__/\n*.py[co]\n*.egg-info/\n.pytest_cache/\n.mypy_cache/\n.ruff_cache/\n.hypothesis/\n.tox/\n"
    ".nox/\n.coverage\nnode_modules/\n.nyc_output/\n.eslintcache\n.gradle/\nCMakeFiles/\n*.o\n.aider*\n"
    ".DS_Store\n";

/// Does a folder declare itself a cache, a build folder or an installed environment?
inline bool is_generated_folder(const fs::path& folder) {
  constexpr std::array kMarkers{"CACHEDIR.TAG", "CMakeCache.txt", "maven-status", "pyvenv.cfg", "conda-meta"};
  std::error_code absent;
  return std::ranges::any_of(
      kMarkers, [&](const char* marker) { return fs::exists(fs::symlink_status(folder / marker, absent)); });
}

}  // namespace helix::workspace
