#include "actors/replica/backlog.hpp"

#include <spdlog/spdlog.h>

#include "actors/replica/replica_rows.hpp"

namespace helix::actors {
namespace {

/// A row's key follows its position in the log, and its value a sign that says whether it was removed.
constexpr std::string_view kBacklogPrefix = "log/";
constexpr std::size_t kPositionDigits = 16;
constexpr Millis kBacklogInterval{500};
constexpr char kPutSign = '+';
constexpr std::size_t kBytesAppliedAtOnce = 16 << 20;

}  // namespace

Backlog::Backlog(LogReader reader, const fs::path& folder, Mark start, std::function<void(const Mark&)> kept)
    : reader_(reader),
      rows_(folder, ""),
      end_(std::move(start)),
      taken_(kBacklogPrefix),
      kept_(std::move(kept)) {}

void Backlog::extend() {
  const auto keep = [this](const storage::Changes& rows, const Mark& mark) {
    storage::Changes placed;
    for (const auto& [key, value] : rows) {
      placed.emplace(fmt::format("{}{:0{}}{}", kBacklogPrefix, mark.position, kPositionDigits, key),
                     value ? kPutSign + *value : "-");
    }
    rows_.write_unsynced(placed, {});
    end_ = mark;
    kept_(end_);
  };
  const auto extended = try_result([&] {
    do {
      reader_.open(reader_.read(end_), end_, keep);
    } while (reader_.is_behind());
  });
  if (!extended.ok())
    spdlog::warn("cannot keep the log's new entries during a copy: {}", extended.error().what());
  extended_at_ = Steady::now();
}

void Backlog::keep_up() {
  if (Steady::now() - extended_at_ > kBacklogInterval) extend();
}

bool Backlog::take_some(storage::Changes& rows) {
  std::size_t bytes = 0;
  storage::Range rest = storage::Range::prefix(std::string(kBacklogPrefix));
  rest.lower = taken_;
  rows_.scan(rest, [&](std::string_view key, std::string_view value) {
    rows.insert_or_assign(
        std::string(key.substr(kBacklogPrefix.size() + kPositionDigits)),
        value.front() == kPutSign ? std::optional<std::string>(value.substr(1)) : std::nullopt);
    taken_ = std::string(key) + '\0';
    bytes += key.size() + value.size();
    return bytes < kBytesAppliedAtOnce;
  });
  return bytes >= kBytesAppliedAtOnce;
}

void Backlog::apply_to(storage::Store& copy) {
  // Rows that the copy already has do no harm, provided that all later ones follow.
  if (end_.position <= stored_mark(copy).value().position) return;
  for (bool has_more = true; has_more;) {
    storage::Changes rows;
    has_more = take_some(rows);
    copy.write_unsynced(rows, {});
    if (has_more) extend();
  }
  copy.write({mark_row(end_)});
}

}  // namespace helix::actors
