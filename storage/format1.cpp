/// Helix 0.2.0 lengthened each log ahead of time with *filler*: a 16-byte mark, over and over, that derives
/// from the secret in the file FILLER. Each write ended with the mark too, or with zeros where a sector had
/// no room.

#include "storage/database.hpp"

#include <algorithm>

#include "protocol/base/crypto.hpp"
#include "storage/damage.hpp"
#include "storage/inspection.hpp"

namespace helix::storage {
namespace {

constexpr std::size_t kMarkBytes = 16;
constexpr std::size_t kFilledBlockBytes = 4096;

bool is_zero(std::string_view bytes) { return bytes.find_first_not_of('\0') == std::string_view::npos; }

void cut_filler(const fs::path& log, const std::string& secret) {
  const std::string mark = sha256({secret, log.filename().string()}).substr(0, kMarkBytes);
  const std::string bytes = read_file(log);
  const std::size_t end = bytes.find(mark);
  if (end == std::string::npos) return;
  for (std::size_t at = (end + 2 * kMarkBytes - 1) / kMarkBytes * kMarkBytes; at < bytes.size();
       at += kMarkBytes) {
    const std::string_view piece = std::string_view(bytes).substr(at, kMarkBytes);
    if (!mark.starts_with(piece) && !is_zero(piece))
      refuse_damage(log.string(), fmt::format("has records behind a gap at byte {}", end));
  }
  fs::resize_file(log, end);
  sync_path(log);
}

bool ends_in_filler(std::string_view bytes) {
  if (bytes.size() < 2 * kMarkBytes) return false;
  const std::string_view mark = bytes.substr(bytes.size() - kMarkBytes);
  return bytes.size() % kFilledBlockBytes == 0 && !is_zero(mark) &&
         bytes.substr(0, bytes.size() - kMarkBytes).ends_with(mark);
}

}  // namespace

bool take_over_format1_logs(const fs::path& folder) {
  const fs::path secret_file = folder / "FILLER";
  const std::vector<fs::path> logs = files_with(".log", folder);
  if (fs::exists(secret_file)) {
    // A backup may have no log, but it has no FILLER either.
    if (logs.empty()) refuse_damage((folder / "*.log").string(), "is missing");
    for (const fs::path& log : logs) cut_filler(log, read_file(secret_file));
  }
  for (const fs::path& log : logs) {
    if (ends_in_filler(read_file(log)))
      refuse_damage(secret_file.string(),
                    fmt::format("is missing or altered, and {} needs it", log.string()));
  }
  const auto read = try_result([&] { return Inspection(folder, {.refuse_bad_records = true}); });
  if (!read.ok() || read.value().unbroken() < read.value().logged.size()) {
    std::string names;
    for (const fs::path& log : logs) names += (names.empty() ? "" : " or ") + log.string();
    refuse_damage(
        names, read.ok() ? "has lost a record" : fmt::format("has a bad record ({})", read.error().what()));
  }
  bool whole = true;
  for (const fs::path& log : logs) {
    const std::string unread = read.value().unread(log);
    if (unread.size() < kMarkBytes && is_zero(unread)) continue;
    if (is_zero(unread.substr(0, kRecordHeaderBytes)) || log != logs.back())
      refuse_damage(log.string(), fmt::format("ends in {} bytes that cannot be read", unread.size()));
    whole = false;
  }
  fs::remove(secret_file);
  return whole;
}

}  // namespace helix::storage
