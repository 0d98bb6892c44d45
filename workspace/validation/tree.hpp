#pragma once

#include <set>

#include "workspace/git/mirror.hpp"

namespace helix::workspace::validation {

/// The files of one commit, by their paths from the repository's root.
class CommitTree {
 public:
  CommitTree(Mirror mirror, std::string commit);

  const std::string& commit() const { return commit_; }
  const std::set<std::string>& paths() const { return paths_; }
  bool has(const std::string& path) const { return paths_.contains(path); }
  /// The files at any depth in a folder.
  std::vector<std::string> under(const std::string& folder) const;
  /// Empty if there is no such file.
  std::string read(const std::string& path) const;
  /// The members of a JSON file; absent if it is missing or malformed.
  JsonDoc read_json(const std::string& path) const;

 private:
  Mirror mirror_;
  std::string commit_;
  std::set<std::string> paths_;
};

/// Absent if the text is malformed.
JsonDoc json_or_absent(std::string_view text);

/// A commit with some of its files overwritten: what one run of the tests sees.
struct Snapshot {
  std::string commit;
  std::map<std::string, std::string> overwritten;

  bool operator==(const Snapshot&) const = default;
};

}  // namespace helix::workspace::validation
