#include "storage/damage.hpp"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <rocksdb/sst_file_reader.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <set>

#include "storage/database.hpp"
#include "storage/inspection.hpp"
#include "storage/progress.hpp"

namespace helix::storage {
namespace {

/// The files that list the tables.
std::string lists_in(const fs::path& folder) {
  std::string names = (folder / "CURRENT").string();
  for (const fs::path& file : fs::directory_iterator(folder)) {
    if (file.filename().string().starts_with("MANIFEST-")) names += " or " + file.filename().string();
  }
  return names;
}

Inspection inspect_or_refuse(const fs::path& folder) {
  try {
    return {folder, {}};
  } catch (const Error& error) {
    // RocksDB does not always say which table it could not open. One that a crash left unfinished is bad too.
    std::string suspects;
    for (const fs::path& table : files_with(".sst", folder)) {
      if (!try_result([&] { require_whole_table(table); }).ok()) suspects += table.string() + " or ";
    }
    // A table that is missing is last looked for under LevelDB's name.
    const std::string why = boost::replace_all_copy(std::string(error.what()), ".ldb", ".sst");
    refuse_damage(suspects + lists_in(folder), fmt::format("is bad, or names a file that is ({})", why));
  }
}

/// Names the files in which the writes that are lost could have been.
[[noreturn]] void refuse_gap(const fs::path& folder, const WriteProgress& progress, std::uint64_t first_log,
                             std::uint64_t last_log, bool follows_tables, std::string_view lost) {
  std::set<std::uint64_t> logs(progress.logs.begin(), progress.logs.end());
  for (const fs::path& log : files_with(".log", folder)) logs.insert(number_of(log));
  std::vector<std::string> suspects;
  for (const std::uint64_t log : logs) {
    const fs::path file = folder / log_name(log);
    if (log > 0 && log >= first_log && log <= last_log)
      suspects.push_back(file.string() + (fs::exists(file) ? "" : " (which is missing)"));
  }
  if (follows_tables) suspects.push_back(lists_in(folder));
  refuse_damage(fmt::format("{}", fmt::join(suspects, " or ")), fmt::format("has lost {}", lost));
}

/// The highest number that a write has among bytes that RocksDB could not read; 0 for none.
std::uint64_t last_write_among(const std::string& bytes) {
  // In a record, the key and the value each follow their length.
  const std::string key = static_cast<char>(kWriteNumberRow.size()) + std::string(kWriteNumberRow);
  std::uint64_t last = 0;
  for (auto at = bytes.find(key); at != std::string::npos; at = bytes.find(key, at)) {
    at += key.size();
    if (at == bytes.size()) break;
    last = std::max<std::uint64_t>(last, std::strtoull(bytes.substr(at + 1, bytes[at]).c_str(), nullptr, 10));
  }
  return last;
}

/// Returns the number of the last write.
std::uint64_t require_every_write(const fs::path& folder, const Inspection& found,
                                  const WriteProgress& progress, std::uint64_t in_tables) {
  std::uint64_t reached = in_tables;
  std::uint64_t log = found.first_log;
  const auto refuse = [&](std::uint64_t last_lost, std::uint64_t last_log) {
    refuse_gap(folder, progress, log, last_log, reached == in_tables,
               fmt::format("writes {} to {}", reached + 1, last_lost));
  };
  for (const LoggedWrite& write : found.logged) {
    if (write.number > reached + 1) refuse(write.number - 1, write.log);
    reached = std::max(reached, write.number);
    log = write.log;
  }
  if (reached < progress.last_write) refuse(progress.last_write, UINT64_MAX);
  // The mark may be old after a power cut, but only one write can have been under way.
  for (const fs::path& file : files_with(".log", folder)) {
    if (const auto last = last_write_among(found.unread(file)); last > reached + 1) refuse(last, UINT64_MAX);
  }
  return reached;
}

}  // namespace

Damage::Damage(std::string finding)
    : Error(ErrorKind::internal,
            fmt::format("the journal is damaged: {}. Restore a backup, or run `helix repair`, "
                        "which keeps what is whole. A replica can be emptied instead",
                        finding)),
      finding_(std::move(finding)) {}

void refuse_damage(std::string_view files, std::string_view fault) {
  throw Damage(fmt::format("{} {}", files, fault));
}

WholeJournal require_whole_journal(const fs::path& folder) {
  fs::create_directories(folder);
  const std::optional<WriteProgress> progress = read_progress(folder);
  const bool numbered = progress && progress->last_write > 0;
  if (!fs::exists(folder / "CURRENT")) {
    if (!numbered && files_with(".sst", folder).empty() && files_with(".log", folder).empty()) return {};
    refuse_damage((folder / "CURRENT").string(), "is missing");
  }
  const Inspection found = inspect_or_refuse(folder);
  WholeJournal whole;
  std::vector<rocksdb::LiveFileMetaData> tables;
  found.tables->GetLiveFilesMetaData(&tables);
  std::ranges::sort(tables, {}, &rocksdb::LiveFileMetaData::file_number);
  for (const auto& table : tables) whole.tables.push_back(folder / table.relative_filename);

  const auto in_tables = try_result([&] { return last_write_in(*found.tables); });
  if (!in_tables.ok()) std::ranges::for_each(whole.tables, require_whole_table);
  whole.last_write =
      require_every_write(folder, found, progress.value_or(WriteProgress{}), in_tables.value());
  if (whole.last_write == 0) {
    whole.may_be_wound_back = !take_over_format1_logs(folder);
  } else if (!progress) {
    refuse_damage((folder / kProgressFile).string(), "is missing");
  }
  return whole;
}

std::uintmax_t require_whole_table(const fs::path& table) {
  rocksdb::SstFileReader reader(database_options());
  rocksdb::Status status = reader.Open(table);
  if (status.ok()) status = reader.VerifyChecksum();
  if (status.ok()) {
    // No checksum covers the footer, which says how blocks are unpacked.
    const std::unique_ptr<rocksdb::Iterator> row(reader.NewIterator({}));
    row->SeekToFirst();
    status = row->status();
  }
  std::error_code gone;
  const std::uintmax_t size = fs::file_size(table, gone);
  if (gone) return 0;
  if (status.IsIOError()) {
    // A shortage of descriptors says nothing about the file. A sector that cannot be read is damage.
    Descriptor::open(table, O_RDONLY);
    if (try_result([&] { read_pieces(table, [](std::string_view) {}); }).ok()) check(status, "read");
  }
  if (!status.ok()) refuse_damage(table.string(), fmt::format("cannot be read ({})", status.ToString()));
  return size;
}

}  // namespace helix::storage
