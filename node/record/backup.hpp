#pragma once

/// A backup is a folder with the journal, the node's two secrets and the missions' mirrors, and a list of
/// them, `backup.json`, which is written last. These functions block.

#include "protocol/base/file.hpp"
#include "protocol/catalog.hpp"

namespace helix::node {

struct BackupSummary : Backup {
  std::string public_key;
  std::size_t files = 0;
  std::uintmax_t bytes = 0;

  HELIX_FIELDS(INHERITED(Backup), public_key, files, bytes)
};

/// Checks a backup and copies it into `data`, which must hold no node's data. No server may start meanwhile.
BackupSummary restore_backup(const fs::path& folder, const fs::path& data);

}  // namespace helix::node
