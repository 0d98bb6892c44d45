#include "actors/cluster/entries.hpp"

#include <zstd.h>

#include <cstring>

#include "protocol/base/crypto.hpp"
#include "protocol/base/ids.hpp"
#include "storage/journal.hpp"

namespace helix::actors {
namespace {

constexpr std::size_t kPieceBytes = 500'000;
constexpr std::uint32_t kRemovedRow = UINT32_MAX;
constexpr std::size_t kEntryKeyBytes = 32;
constexpr std::size_t kNonceAndTagBytes = 28;

struct EntryHeader {
  std::uint16_t format = storage::kFormatVersion;
  bool first = false;
  bool last = false;
  std::uint32_t piece_bytes = 0;
};

struct RowHeader {
  std::uint32_t key_bytes;
  std::uint32_t value_bytes;
};

template <class Header>
std::string_view bytes_of(const Header& header) {
  return {reinterpret_cast<const char*>(&header), sizeof header};
}

std::string_view cut(std::string_view& rest, std::size_t count) {
  const auto taken = rest.substr(0, count);
  rest = rest.substr(count);
  return taken;
}

template <class Header>
Header cut_header(std::string_view& rest) {
  Header header{};
  std::memcpy(&header, cut(rest, sizeof header).data(), sizeof header);
  return header;
}

/// An entry starts with its authentication tag, so replicas with different histories have different keys.
void pass_entry(Mark& mark, std::string_view key, std::string_view entry) {
  mark.key = to_base64(hmac_sha256(key, entry.substr(0, kNonceAndTagBytes)));
  ++mark.position;
  mark.bytes += std::ssize(entry);
}

std::string packed_entry(EntryHeader header, std::string_view piece) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  header.piece_bytes = piece.size();
  std::string packed(bytes_of(header));
  const std::size_t room = ZSTD_compressBound(piece.size());
  packed.resize(sizeof header + room);
  packed.resize(sizeof header + ZSTD_compressCCtx(context.get(), &packed[sizeof header], room, piece.data(),
                                                  piece.size(), 1));
  return packed;
}

void add_rows(std::string_view batch, storage::Changes& rows) {
  while (!batch.empty()) {
    const auto [key_bytes, value_bytes] = cut_header<RowHeader>(batch);
    std::string key(cut(batch, key_bytes));
    rows.insert_or_assign(std::move(key), value_bytes == kRemovedRow
                                              ? std::nullopt
                                              : std::optional<std::string>(cut(batch, value_bytes)));
  }
}

}  // namespace

Mark first_mark() { return {.journal = new_id("jnl"), .key = to_base64(random_bytes(kEntryKeyBytes))}; }

void seal_batch(const storage::Changes& rows, Mark& mark,
                const std::function<void(std::int64_t, std::string)>& visit) {
  std::string piece;
  bool first = true;
  const auto seal = [&](bool last) {
    const std::string key = from_base64(mark.key).value();
    std::string entry =
        encrypt(key, packed_entry({.first = std::exchange(first, false), .last = last}, piece));
    pass_entry(mark, key, entry);
    piece.clear();
    visit(mark.position, std::move(entry));
  };
  const auto add = [&](std::string_view bytes) {
    while (piece.size() + bytes.size() > kPieceBytes) {
      piece += cut(bytes, kPieceBytes - piece.size());
      seal(false);
    }
    piece += bytes;
  };
  for (const auto& [key, value] : rows) {
    add(bytes_of(RowHeader{static_cast<std::uint32_t>(key.size()),
                           value ? static_cast<std::uint32_t>(value->size()) : kRemovedRow}));
    add(key);
    if (value) add(*value);
  }
  seal(true);
}

void EntryReader::take(std::string_view entry, storage::Changes& rows) {
  const std::string key = from_base64(read_.key).value();
  const auto opened = attempt([&] { return decrypt(key, entry); });
  if (!opened.ok()) {
    fail(Code::invalid_params, "entry {} of the log in etcd does not follow this replica's journal",
         read_.position + 1);
  }
  std::string_view packed = opened.value();
  const auto header = cut_header<EntryHeader>(packed);
  if (header.format != storage::kFormatVersion) {
    fail(Code::invalid_params,
         "the cluster writes format {}, and this version reads format {}: upgrade Helix", header.format,
         storage::kFormatVersion);
  }
  if (header.first) unfinished_.clear();
  const std::size_t at = unfinished_.size();
  unfinished_.resize(at + header.piece_bytes);
  invariant(ZSTD_decompress(&unfinished_[at], header.piece_bytes, packed.data(), packed.size()) ==
                header.piece_bytes,
            "an entry that is authentic unpacks");
  pass_entry(read_, key, entry);
  if (!header.last) return;
  add_rows(std::exchange(unfinished_, {}), rows);
  whole_ = read_;
}

}  // namespace helix::actors
