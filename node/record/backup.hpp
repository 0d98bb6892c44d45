#pragma once

/// A backup is a folder with the journal, the node's two secrets and the missions' mirrors, and a list of
/// them, `backup.json`, which is written last. These functions block.

#include "actors/services.hpp"
#include "protocol/base/file.hpp"
#include "protocol/catalog.hpp"

namespace helix::actors {

struct BackupSummary : Backup {
  std::string public_key;
  std::size_t files = 0;
  std::uintmax_t bytes = 0;

  HELIX_FIELDS(INHERITED(Backup), public_key, files, bytes)
};

/// Copies a serving node's data to `folder`, which must be new or empty, and notes that in the catalog. All
/// that was acknowledged before the call is in the copy, and the copy is on disk on return.
BackupSummary make_backup(Services& services, const fs::path& folder);

/// In a cluster any replica makes backups, and has the leader note them. Call it before the mesh opens.
void serve_backup_notes(Services& services);

/// Checks a backup and copies it into `data`, which must hold no node's data. No server may start meanwhile.
BackupSummary restore_backup(const fs::path& folder, const fs::path& data);

}  // namespace helix::actors
