#pragma once

/// What a change does to the files of a repository.

#include "protocol/base/fields.hpp"

namespace helix::workspace {

enum class ChangeKind { added, modified, deleted };
constexpr auto enum_names(ChangeKind) { return names("added", "modified", "deleted"); }

/// A renamed file is one deleted and one added.
struct FileChange {
  std::string path;
  ChangeKind kind = ChangeKind::modified;
  std::int64_t lines_added = 0;
  std::int64_t lines_removed = 0;

  HELIX_FIELDS(path, kind, lines_added, lines_removed)
};

struct Applied {
  std::vector<std::string> changed;    ///< empty if the checkout already had the change
  std::vector<std::string> conflicts;  ///< if there are any, nothing was written

  HELIX_FIELDS(changed, conflicts)
};

}  // namespace helix::workspace
