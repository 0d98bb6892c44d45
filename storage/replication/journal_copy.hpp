#pragma once

/// Copies of a whole journal, with the node's two secrets, for backups and for replicas. All of it blocks.

#include "storage/journal.hpp"
#include "storage/replication/entries.hpp"

namespace helix::storage {

inline constexpr std::string_view kJournalFolder = "journal";
inline constexpr auto kSecretFiles = names("node.key", "owner.token");

/// Puts the journal, as it is now, and the two secrets of the data folder `data` in `folder`.
void copy_journal(Journal& journal, const fs::path& data, const fs::path& folder);
/// Syncs all that has been written on the file system of `folder`.
void sync_files_of(const fs::path& folder);

/// A copy that a replica is taking, and its *backlog*: what the cluster writes meanwhile, kept on this disk.
/// So etcd need not keep the log for as long as a copy takes, and a busy cluster cannot outrun one.
class IncomingCopy {
 public:
  /// The `files` are to be fetched into `folder()`, which is new.
  IncomingCopy(const fs::path& data, std::vector<std::string> files);

  const fs::path& folder() const { return folder_; }
  const std::vector<std::string>& files() const { return files_; }

  /// Adds the rows of the entries that end at `mark` to the backlog.
  void keep(const Changes& rows, const LogMark& mark);
  /// Once the files are there: adds a share of the backlog, which ends at `end`. True once it has added all,
  /// and left the copy for the next start to put in place.
  bool complete_some(const LogMark& end);

 private:
  /// Returns whether there may be more.
  bool apply_some();

  const fs::path folder_;
  const std::vector<std::string> files_;
  std::optional<Store> backlog_;
  std::optional<Store> copy_;
  std::string applied_;  ///< all of the backlog's keys before this one
};

}  // namespace helix::storage
