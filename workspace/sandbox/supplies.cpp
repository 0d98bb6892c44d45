#include "workspace/sandbox/supplies.hpp"

#include <algorithm>
#include <array>

#include "protocol/base/error.hpp"
#include "protocol/base/text.hpp"
#include "workspace/files/folder.hpp"
#include "workspace/git/litter.hpp"

namespace helix::workspace {
namespace {

constexpr std::array kDependencyFolders{"node_modules",   "vendor",          "deps", "*.egg-info",
                                        ".yarn",          ".pixi",           "Pods", ".eggs",
                                        "__pypackages__", "bower_components"};

/// Written by installers and version managers, and often ignored.
constexpr std::array kDependencyFiles{"_version.py", "_version.txt", ".python-version", ".tool-versions",
                                      ".nvmrc",      ".pnp.*",       "Cargo.lock",      "Gemfile.lock",
                                      "uv.lock",     "go.work",      "go.work.sum"};

constexpr std::array kBuildFolders{"build", "target", "__pycache__", ".gradle"};

bool is_named(const fs::path& path, const auto& patterns) {
  return std::ranges::any_of(
      patterns, [&](const char* pattern) { return glob_match(pattern, path.filename().string()); });
}

bool is_dependency(const fs::path& path) {
  std::error_code absent;
  if (!fs::is_directory(path, absent))
    return is_named(path, kDependencyFiles) && fs::is_regular_file(path, absent);
  return is_named(path, kDependencyFolders) || is_virtual_environment(path);
}

}  // namespace

bool is_virtual_environment(const fs::path& folder) {
  std::error_code absent;
  return fs::exists(folder / "pyvenv.cfg", absent) || fs::exists(folder / "conda-meta", absent);
}

bool is_build_output(const fs::path& path) {
  return fs::is_directory(path) && !is_dependency(path) &&
         (is_named(path, kBuildFolders) || is_generated_folder(path));
}

Supplies installed_in(const Checkout& checkout, const std::stop_token& stop) {
  Supplies supplies;
  const auto supply = [&](const fs::path& path) {
    supplies[path.lexically_relative(checkout.root())] = {fs::canonical(path)};
  };
  for (const std::string& name : checkout.untracked(stop)) {
    const fs::path path = expand_path("./" + name, checkout.root());
    if (is_dependency(path)) {
      supply(path);
    } else if (name.ends_with('/') && !is_build_output(path)) {
      // A package that is not committed yet has its dependencies one level down.
      std::error_code unreadable;
      for (const fs::path& child : fs::directory_iterator(path, unreadable)) {
        if (is_dependency(child)) supply(child);
      }
    }
  }
  for (const std::string& name : checkout.submodules()) supply(checkout.root() / name);
  return supplies;
}

std::set<std::string> too_many_to_mount(const Supplies& supplies) {
  constexpr std::size_t kMaxMounts = 100;
  constexpr std::size_t kMaxCountedFiles = 1000;
  if (supplies.size() <= kMaxMounts) return {};
  std::vector<std::pair<std::size_t, std::string>> by_size;
  std::error_code unreadable;
  for (const auto& [path, sources] : supplies) {
    // Layers can only be mounted, and a submodule's `.git` must stay hidden.
    if (sources.size() > 1 || fs::exists(sources.front() / ".git", unreadable)) continue;
    std::size_t files = 0;
    for (fs::recursive_directory_iterator at(sources.front(), unreadable);
         at != fs::end(at) && files < kMaxCountedFiles; at.increment(unreadable))
      ++files;
    by_size.emplace_back(files, path);
  }
  std::ranges::sort(by_size, std::greater());
  std::set<std::string> copied;
  for (std::size_t at = kMaxMounts; at < by_size.size(); ++at) copied.insert(by_size[at].second);
  return copied;
}

void copy_supply(const fs::path& from, const fs::path& to) {
  fs::create_directory(to);
  for (const fs::directory_entry& entry : fs::directory_iterator(from)) {
    const fs::path place = to / entry.path().filename();
    if (entry.is_symlink()) {
      fs::copy_symlink(entry, place);
    } else if (entry.is_directory()) {
      copy_supply(entry, place);
    } else if (entry.is_regular_file()) {
      fs::copy_file(entry, place);
    }
  }
}

Supplies granted_in(const Checkout& checkout, const std::vector<std::string>& patterns) {
  Supplies supplies;
  for (const std::string& pattern : patterns) {
    const fs::path relative = expand_path(pattern, checkout.root()).lexically_relative(checkout.root());
    const std::string& top = *relative.begin();
    const auto matches = top == ".." || top == "." || top == ".git"
                             ? std::vector<fs::path>()
                             : paths_matching(checkout.root(), relative);
    if (matches.empty()) {
      fail(ErrorKind::invalid_params, "the granted file '{}' names nothing inside {}", one_line(pattern),
           checkout.root().string());
    }
    for (const fs::path& path : matches)
      supplies[path.lexically_relative(checkout.root())] = {fs::canonical(path)};
  }
  return supplies;
}

}  // namespace helix::workspace
