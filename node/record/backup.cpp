#include "node/record/backup.hpp"

#include <thread>

#include "actors/mesh/cluster.hpp"
#include "actors/tree/ledger.hpp"
#include "node/commits.hpp"
#include "protocol/base/digest.hpp"
#include "protocol/base/ids.hpp"
#include "protocol/base/pieces.hpp"
#include "protocol/messages/executors.hpp"
#include "storage/data_folder.hpp"
#include "storage/journal.hpp"
#include "storage/replication/journal_copy.hpp"
#include "storage/replication/replica_rows.hpp"
#include "workspace/git/layout.hpp"

namespace helix::actors {
namespace {

namespace layout = workspace::layout;
using storage::kJournalFolder, storage::kSecretFiles, storage::sync_files_of;

constexpr std::string_view kBackupStarted = "backup.started";
constexpr std::string_view kBackupAbandoned = "backup.abandoned";
constexpr auto kLongestCatchUp = std::chrono::seconds(30);
constexpr std::string_view kListFile = "backup.json";

/// The journal is put in place first, so that a restore which is cut short never passes for an empty store.
constexpr auto kBackupParts = names(kJournalFolder, kSecretFiles[0], kSecretFiles[1], layout::kMirrors);

struct BackupList : BackupSummary {
  int format = storage::kFormatVersion;
  std::map<std::string, std::string> sha256;  ///< by path

  HELIX_FIELDS(REQUIRED(format), INHERITED(BackupSummary), REQUIRED(sha256))

  void read_files(const fs::path& root) {
    for (const auto& entry : fs::recursive_directory_iterator(root)) {
      if (!entry.is_regular_file()) continue;
      Digest digest;
      read_pieces(entry.path(), [&digest](std::string_view piece) { digest.add(piece); });
      sha256[entry.path().lexically_relative(root).string()] = digest.hex();
      bytes += entry.file_size();
    }
    files = sha256.size();
  }
};

/// Copies folders and plain files, leaving out git's locks and whatever goes away meanwhile.
void copy_live(const fs::path& from, const fs::path& to) {
  std::error_code error;
  const fs::file_status status = fs::symlink_status(from, error);
  if (fs::is_regular_file(status) && from.extension() != ".lock") fs::copy_file(from, to, error);
  if (fs::is_directory(status)) {
    fs::create_directories(to);
    for (const fs::path& inner : fs::directory_iterator(from, error)) copy_live(inner, to / inner.filename());
  }
  if (error && error != std::errc::no_such_file_or_directory)
    fail(ErrorKind::internal, "cannot copy {} to {}: {}", from.string(), to.string(), error.message());
}

/// Objects go last: git writes them before the refs that name them, so every copied ref then has its commit.
void copy_mirror(const fs::path& from, const fs::path& to) {
  fs::create_directories(to / layout::kPool);
  for (const fs::path& part : fs::directory_iterator(from)) {
    if (part.filename() != layout::kPool && part.filename() != "objects")
      copy_live(part, to / part.filename());
  }
  copy_live(from / "objects", to / "objects");
}

void prepare_backup_folder(const fs::path& folder, const fs::path& data) {
  if (!folder.is_absolute()) fail(ErrorKind::invalid_params, "the backup's folder must be an absolute path");
  if ((fs::weakly_canonical(folder) / "").string().starts_with((fs::canonical(data) / "").string()))
    fail(ErrorKind::invalid_params, "a backup cannot lie inside the data folder");
  if (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder)))
    fail(ErrorKind::lifecycle_conflict, "{} is in use: a backup needs a new or empty folder",
         folder.string());
  fs::create_directories(folder);
  fs::permissions(folder, fs::perms::owner_all);
}

Json enter_backup(Ledger& catalog, std::string_view type, const Backup& backup) {
  type == kBackupStarted ? catalog.save(type, backup) : catalog.remove(type, backup);
  return {};
}

void note_backup(Services& services, std::string_view type, const Backup& backup) {
  if (Cluster* cluster = services.cluster) {
    const auto leader = cluster->leader();
    if (!leader) fail(ErrorKind::no_quorum, "a backup must be noted by the leader, and there is none");
    cluster->mesh().ask(*leader, type, to_json(backup).text());
    return;
  }
  Commits commits;
  commits.in_ledger(services, kCatalogStream, [&](Ledger& catalog) { enter_backup(catalog, type, backup); });
  commits.wait();
}

void write_backup(Services& services, const fs::path& folder, BackupList& list) {
  if (!storage::get<Backup>(services.journal->durable(), list.id))
    fail(ErrorKind::internal, "this replica is too far behind the leader to make a backup");
  const fs::path& data = services.data->path();
  // Before the mirrors, so that they hold every commit that the journal names.
  copy_journal(*services.journal, data, folder);
  awaited(*services.executors, GatherCommits{});
  if (fs::exists(data / layout::kMirrors)) {
    for (const auto& mirror : fs::directory_iterator(data / layout::kMirrors)) {
      if (mirror.is_directory()) copy_mirror(mirror, folder / layout::kMirrors / mirror.path().filename());
    }
  }
  list.read_files(folder);
  sync_files_of(folder);
  write_file_durably(folder / kListFile, to_json(list).text() + '\n');
}

BackupList read_backup_list(const fs::path& folder) {
  if (!fs::is_regular_file(folder / kListFile))
    fail(ErrorKind::not_found, "{} is not a finished backup: it has no {}", folder.string(), kListFile);
  auto list =
      try_result([&] { return from_json<BackupList>(JsonDoc::parse(read_file(folder / kListFile))); });
  if (!list.ok()) fail(ErrorKind::internal, "the backup is damaged: {}: {}", kListFile, list.error().what());
  if (list.value().format > storage::kFormatVersion) {
    fail(ErrorKind::version_mismatch,
         "the backup has format {}, and this version reads format {}: upgrade Helix", list.value().format,
         storage::kFormatVersion);
  }
  return std::move(list.value());
}

}  // namespace

void serve_backup_notes(Services& services) {
  for (const std::string_view type : {kBackupStarted, kBackupAbandoned}) {
    const auto note = [&services, type](const std::string&, const std::string& json,
                                        const Done<std::string>& reply) {
      const auto enter = [type, backup = from_json<Backup>(JsonDoc::parse(json))](Ledger& catalog) {
        return enter_backup(catalog, type, backup);
      };
      if (services.cluster->mesh().self().term == 0) fail(ErrorKind::no_quorum, "the leader has changed");
      transact(services, kCatalogStream, enter, [reply](const Result<Json>& noted) {
        reply(try_result([&] { return noted.value().text(); }));
      });
    };
    services.cluster->mesh().serve(std::string(type), note);
  }
}

BackupSummary make_backup(Services& services, const fs::path& folder) {
  if (services.cluster != nullptr && !services.cluster->mesh().self().has_journal)
    fail(ErrorKind::lifecycle_conflict, "this node keeps no journal: back up a replica");
  prepare_backup_folder(folder, services.data->path());
  const Backup backup{new_id("bkp"), folder.string(), now()};
  // Noted first, so that no crash leaves a copy which an erasure does not know of.
  note_backup(services, kBackupStarted, backup);
  // A follower that has this note has all that was acknowledged before it.
  for (const Time deadline = now() + kLongestCatchUp;
       !storage::get<Backup>(services.journal->durable(), backup.id) && now() < deadline;)
    std::this_thread::sleep_for(Millis(20));
  BackupList list{{backup, services.data->public_key()}};
  const auto written = try_result([&] { write_backup(services, folder, list); });
  if (written.ok()) return static_cast<const BackupSummary&>(list);
  for (const std::string_view part : kBackupParts) fs::remove_all(folder / part);
  note_backup(services, kBackupAbandoned, backup);
  throw Error(written.error());
}

BackupSummary restore_backup(const fs::path& folder, const fs::path& data) {
  BackupList list = read_backup_list(folder);
  for (const std::string_view part : kBackupParts) {
    if (fs::exists(data / part) && !(fs::is_directory(data / part) && fs::is_empty(data / part))) {
      fail(ErrorKind::lifecycle_conflict,
           "{} already holds data ({}), and a restore overwrites none: name a new folder with --data",
           data.string(), part);
    }
  }
  const TempDir staging(data);
  for (const std::string_view part : kBackupParts) copy_live(folder / part, staging.path() / part);
  BackupList copied;
  copied.read_files(staging.path());
  const auto [listed, found] = std::ranges::mismatch(list.sha256, copied.sha256);
  if (listed != list.sha256.end() || found != copied.sha256.end()) {
    const bool added =
        listed == list.sha256.end() || (found != copied.sha256.end() && found->first < listed->first);
    fail(ErrorKind::internal, "the backup is damaged: {} {}", (added ? found : listed)->first,
         added ? "was added" : "is missing or altered");
  }
  // A replica's backup holds a place in a log that has moved on, or is gone.
  storage::detach_folder(staging.path(), "a restore");
  sync_files_of(data);
  for (const std::string_view part : kBackupParts) {
    if (!fs::exists(staging.path() / part)) continue;
    // A backup that has travelled may have lost its modes.
    fs::permissions(staging.path() / part, fs::perms::group_all | fs::perms::others_all,
                    fs::perm_options::remove);
    fs::rename(staging.path() / part, data / part);
  }
  sync_files_of(data);
  return static_cast<const BackupSummary&>(list);
}

}  // namespace helix::actors
