#include "storage/replication/journal_copy.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "storage/data_folder.hpp"
#include "storage/replication/replica_rows.hpp"

namespace helix::storage {
namespace {

/// A row's key follows its position in the log, and its value a sign that says whether it was removed.
constexpr std::string_view kBacklogPrefix = "log/";
constexpr std::size_t kPositionDigits = 16;
constexpr std::string_view kBacklogFolder = "backlog";
constexpr char kPutSign = '+';
constexpr std::size_t kBytesAppliedAtOnce = 16 << 20;

}  // namespace

void copy_journal(Journal& journal, const fs::path& data, const fs::path& folder) {
  journal.checkpoint(folder / kJournalFolder);
  for (const std::string_view secret : kSecretFiles) fs::copy_file(data / secret, folder / secret);
}

void sync_files_of(const fs::path& folder) {
  if (::syncfs(Descriptor::open(folder, O_RDONLY | O_DIRECTORY).get()) != 0)
    fail(ErrorKind::internal, "cannot sync {}: {}", folder.string(), std::generic_category().message(errno));
}

IncomingCopy::IncomingCopy(const fs::path& data, std::vector<std::string> files)
    : folder_(data / kUnfinishedCopy), files_(std::move(files)), applied_(kBacklogPrefix) {
  DataFolder::create(folder_);
  for (const std::string& file : files_) fs::create_directories((folder_ / file).parent_path());
  backlog_.emplace(folder_ / kBacklogFolder, "");
}

void IncomingCopy::keep(const Changes& rows, const LogMark& mark) {
  Changes placed;
  for (const auto& [key, value] : rows) {
    placed.emplace(fmt::format("{}{:0{}}{}", kBacklogPrefix, mark.position, kPositionDigits, key),
                   value ? kPutSign + *value : "-");
  }
  backlog_->write_unsynced(placed, {});
}

bool IncomingCopy::complete_some(const LogMark& end) {
  if (!copy_) copy_.emplace(folder_ / kJournalFolder, "");
  // Rows that the copy already has do no harm, provided that all later ones follow.
  if (end.position > stored_mark(*copy_).value().position) {
    if (apply_some()) return false;
    copy_->write({mark_row(end)});
  }
  copy_.reset();
  backlog_.reset();
  fs::remove_all(folder_ / kBacklogFolder);
  sync_files_of(folder_);
  fs::rename(folder_, folder_.parent_path() / kFinishedCopy);
  return true;
}

bool IncomingCopy::apply_some() {
  Changes rows;
  std::size_t bytes = 0;
  Range rest = Range::prefix(std::string(kBacklogPrefix));
  rest.lower = applied_;
  backlog_->scan(rest, [&](std::string_view key, std::string_view value) {
    rows.insert_or_assign(
        std::string(key.substr(kBacklogPrefix.size() + kPositionDigits)),
        value.front() == kPutSign ? std::optional<std::string>(value.substr(1)) : std::nullopt);
    applied_ = std::string(key) + '\0';
    bytes += key.size() + value.size();
    return bytes < kBytesAppliedAtOnce;
  });
  copy_->write_unsynced(rows, {});
  return bytes >= kBytesAppliedAtOnce;
}

}  // namespace helix::storage
