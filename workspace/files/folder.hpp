#pragma once

#include <sys/stat.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "protocol/base/file.hpp"

namespace helix::workspace {

inline constexpr std::size_t kMaxFileBytes = std::size_t{64} << 20;

/// A folder that untrusted code writes to. Paths are relative to it, and the kernel refuses any that
/// lead outside, through `..` or a symbolic link; that throws `invalid_params`.
class Folder {
 public:
  explicit Folder(fs::path root);

  const fs::path& path() const { return root_; }

  /// A regular file's bytes, or nothing if it is absent. Throws for any other kind, or a larger file.
  std::optional<std::string> read(const std::string& path, std::size_t max_bytes = kMaxFileBytes) const;
  /// Overwrites a regular file, keeping its mode, or creates it and the folders above it.
  void write(const std::string& path, std::string_view bytes, unsigned mode = 0666) const;
  /// Creates a symbolic link, and the folders above it.
  void link(const std::string& path, const std::string& target) const;
  /// Creates a folder and those above it, unless they exist.
  void make_folder(const std::string& path) const;
  /// What is at `path`, a link at its end not being followed; nothing if it is absent.
  std::optional<struct stat> status(const std::string& path) const;
  /// Removes whatever is there, if anything. A link is removed, not followed.
  void remove(const std::string& path) const;
  /// The regular files at any depth below `path`, relative to the root and sorted. Links are not followed.
  std::vector<std::string> list(const std::string& path = ".") const;

  /// Where `path` leads once its links are followed, relative to the root. Its end need not exist.
  std::string resolve(const std::string& path) const;

  /// Returns whether to enter, when it is shown a folder.
  using Visitor = std::function<bool(const std::string& path, const struct stat& status)>;
  /// Shows everything below `path`, parents first. Folders that deny their owner access are opened up.
  void walk(const std::string& path, const Visitor& visit) const;

 private:
  /// Invalid if the path is absent.
  Descriptor open(const std::string& path, int flags, unsigned mode = 0) const;

  fs::path root_;
};

/// The paths below `folder` that a shell pattern such as `lib/*/site-packages` matches, sorted.
std::vector<fs::path> paths_matching(const fs::path& folder, const fs::path& pattern);

/// Removes a file or a whole tree, including folders that deny their owner access.
void remove_tree(const fs::path& path);

}  // namespace helix::workspace
