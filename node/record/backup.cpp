#include "node/record/backup.hpp"

#include "node/record/keeper.hpp"
#include "node/telemetry/log.hpp"
#include "protocol/base/crypto.hpp"
#include "storage/replication/journal_copy.hpp"
#include "storage/replication/replica_rows.hpp"
#include "storage/schema.hpp"
#include "workspace/git/layout.hpp"

namespace helix::node {
namespace {

namespace layout = workspace::layout;
using storage::kJournalFolder, storage::kSecretFiles, storage::sync_files_of;

constexpr auto kLongestCatchUp = std::chrono::seconds(30);
constexpr Millis kCatchUpStep{20};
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

class BackupJob final : public KeeperJob {
 public:
  BackupJob(storage::Journal& journal, const storage::DataFolder& data, const WallClock& clock, IdSource& ids,
            fs::path folder)
      : journal_(journal), data_(data), clock_(clock), ids_(ids), folder_(std::move(folder)) {
    then(&BackupJob::note, &BackupJob::copy_record, &BackupJob::copy_mirrors);
  }

 private:
  /// First, so that no crash leaves a copy which an erasure does not know of.
  void note() {
    prepare_backup_folder(folder_, data_.path());
    backup_ = {ids_.next("bkp"), folder_.string(), clock_.now()};
    ask(NoteBackup{backup_}, [this](const Json&) { is_noted_ = true; });
  }

  /// Before the mirrors, so that they hold every commit that the journal names.
  void copy_record() {
    // A follower that has the note has all that was acknowledged before it.
    if (storage::get<Backup>(journal_.durable(), backup_.id)) {
      copy_journal(journal_, data_.path(), folder_);
      return ask(GatherCommits{});
    }
    waited_ += kCatchUpStep;
    if (waited_ > kLongestCatchUp)
      fail(ErrorKind::internal, "this replica is too far behind the leader to make a backup");
    ask(kCatchUpStep);
    then(&BackupJob::copy_record);
  }

  void copy_mirrors() {
    if (const fs::path mirrors = data_.path() / layout::kMirrors; fs::exists(mirrors)) {
      for (const auto& mirror : fs::directory_iterator(mirrors)) {
        if (mirror.is_directory()) copy_mirror(mirror, folder_ / layout::kMirrors / mirror.path().filename());
      }
    }
    BackupList list{{backup_, data_.public_key()}};
    list.read_files(folder_);
    sync_files_of(folder_);
    write_file_durably(folder_ / kListFile, to_json(list).text() + '\n');
    result_ = to_json<BackupSummary>(list);
    log_record(config::LogLevel::info, "backup.made", result_);
  }

  void give_up(const Error& error) override {
    if (!std::exchange(is_noted_, false)) throw error;
    for (const std::string_view part : kBackupParts) fs::remove_all(folder_ / part);
    ask(NoteBackup{backup_, true}, [error](const Json&) { throw error; });
  }

  storage::Journal& journal_;
  const storage::DataFolder& data_;
  const WallClock& clock_;
  IdSource& ids_;
  const fs::path folder_;
  Backup backup_;
  bool is_noted_ = false;
  Millis waited_{0};
};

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

std::unique_ptr<KeeperJob> backup_job(storage::Journal& journal, const storage::DataFolder& data,
                                      const WallClock& clock, IdSource& ids, fs::path folder) {
  return std::make_unique<BackupJob>(journal, data, clock, ids, std::move(folder));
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

}  // namespace helix::node
