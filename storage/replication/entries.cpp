#include "storage/replication/entries.hpp"

#include <zstd.h>

#include <cstring>
#include <fstream>

#include "protocol/base/crypto.hpp"
#include "protocol/base/ids.hpp"
#include "storage/journal.hpp"

namespace helix::storage {
namespace {

constexpr std::size_t kSealedPieceBytes = 500'000;
constexpr std::uint32_t kRemovedRow = UINT32_MAX;
constexpr std::size_t kEntryKeyBytes = 32;
constexpr std::size_t kNonceAndTagBytes = 28;

struct PieceHeader {
  std::uint16_t format = kFormatVersion;
  std::uint16_t is_large = 0;
  std::uint32_t bytes = 0;
};

struct RowHeader {
  std::uint32_t key_bytes;
  std::uint32_t value_bytes;
};

struct LargeBatchNote {
  std::string name;
  std::string key;
  std::vector<std::size_t> pieces;  ///< the size of each in the file

  HELIX_FIELDS(name, key, pieces)
};

template <class Header>
std::string_view bytes_of(const Header& header) {
  return {reinterpret_cast<const char*>(&header), sizeof header};
}

std::string_view cut_bytes(std::string_view& rest, std::size_t count) {
  const auto taken = rest.substr(0, count);
  rest = rest.substr(count);
  return taken;
}

template <class Header>
Header cut_header(std::string_view& rest) {
  Header header{};
  std::memcpy(&header, cut_bytes(rest, sizeof header).data(), sizeof header);
  return header;
}

std::string seal_piece(const std::string& key, std::string_view piece, bool is_large = false) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  const PieceHeader header{.is_large = is_large, .bytes = static_cast<std::uint32_t>(piece.size())};
  std::string packed(bytes_of(header));
  const std::size_t room = ZSTD_compressBound(piece.size());
  packed.resize(sizeof header + room);
  packed.resize(sizeof header + ZSTD_compressCCtx(context.get(), &packed[sizeof header], room, piece.data(),
                                                  piece.size(), 1));
  return encrypt(from_base64(key).value(), packed);
}

/// Adds the piece to `bytes`, and returns whether it names a large batch; nothing if the key is another's.
std::optional<bool> open_piece(const std::string& key, std::string_view sealed, std::string& bytes) {
  const auto opened = try_result([&] { return decrypt(from_base64(key).value(), sealed); });
  if (!opened.ok()) return std::nullopt;
  std::string_view packed = opened.value();
  const auto header = cut_header<PieceHeader>(packed);
  if (header.format > kFormatVersion) {
    fail(ErrorKind::invalid_params,
         "the cluster writes format {}, and this version reads format {}: upgrade Helix", header.format,
         kFormatVersion);
  }
  const std::size_t at = bytes.size();
  bytes.resize(at + header.bytes);
  invariant(ZSTD_decompress(&bytes[at], header.bytes, packed.data(), packed.size()) == header.bytes,
            "a piece that is authentic unpacks");
  return header.is_large != 0;
}

void show_batch(const Changes& rows, const std::function<void(std::string_view)>& visit) {
  for (const auto& [key, value] : rows) {
    visit(bytes_of(RowHeader{static_cast<std::uint32_t>(key.size()),
                             value ? static_cast<std::uint32_t>(value->size()) : kRemovedRow}));
    visit(key);
    if (value) visit(*value);
  }
}

void add_rows(std::string_view batch, Changes& rows) {
  while (!batch.empty()) {
    const auto [key_bytes, value_bytes] = cut_header<RowHeader>(batch);
    std::string key(cut_bytes(batch, key_bytes));
    rows.insert_or_assign(std::move(key), value_bytes == kRemovedRow
                                              ? std::nullopt
                                              : std::optional<std::string>(cut_bytes(batch, value_bytes)));
  }
}

void write_large_batch(const Changes& rows, const fs::path& path, LargeBatchNote& note) {
  std::ofstream file(path, std::ios::binary);
  std::string piece;
  const auto seal = [&] {
    const std::string sealed = seal_piece(note.key, piece);
    note.pieces.push_back(sealed.size());
    piece.clear();
    if (!(file << sealed).flush())
      fail(ErrorKind::internal, "cannot write {}: {}", path.string(), std::generic_category().message(errno));
  };
  show_batch(rows, [&](std::string_view bytes) {
    while (piece.size() + bytes.size() > kSealedPieceBytes) {
      piece += cut_bytes(bytes, kSealedPieceBytes - piece.size());
      seal();
    }
    piece += bytes;
  });
  seal();
}

std::string read_large_batch(const fs::path& path, const LargeBatchNote& note) {
  std::ifstream file(path, std::ios::binary);
  std::string batch;
  batch.reserve(note.pieces.size() * kSealedPieceBytes);
  for (const std::size_t size : note.pieces) {
    std::string sealed(size, '\0');
    file.read(sealed.data(), std::ssize(sealed));
    if (open_piece(note.key, sealed, batch).has_value()) continue;
    fs::remove(path);  // so that it is fetched again
    fail(ErrorKind::internal, "{} was damaged", path.string());
  }
  return batch;
}

/// An entry starts with its authentication tag, so replicas with different histories have different keys.
void pass_entry(LogMark& mark, std::string_view entry, const LargeBatchNote& large) {
  mark.key = to_base64(hmac_sha256(from_base64(mark.key).value(), entry.substr(0, kNonceAndTagBytes)));
  ++mark.position;
  mark.bytes += std::ssize(entry);
  for (const std::size_t size : large.pieces) mark.bytes += static_cast<std::int64_t>(size);
}

}  // namespace

LogMark first_mark() { return {.journal = new_id("jnl"), .key = to_base64(random_bytes(kEntryKeyBytes))}; }

std::string seal_entry(const Changes& rows, LogMark& mark, LargeBatches& batches) {
  std::size_t size = 0;
  show_batch(rows, [&size](std::string_view bytes) { size += bytes.size(); });
  const bool is_large = size > kSealedPieceBytes;
  std::string piece;
  LargeBatchNote large;
  if (is_large) {
    large.key = to_base64(random_bytes(kEntryKeyBytes));
    large.name = batches.spread(mark.position + 1,
                                [&](const fs::path& path) { write_large_batch(rows, path, large); });
    piece = to_json(large).text();
  } else {
    piece.reserve(size);
    show_batch(rows, [&piece](std::string_view bytes) { piece += bytes; });
  }
  std::string entry = seal_piece(mark.key, piece, is_large);
  pass_entry(mark, entry, large);
  return entry;
}

std::optional<std::string> open_entry(std::string_view entry, LogMark& mark, const LargeBatches& batches,
                                      Changes& rows) {
  std::string piece;
  const auto is_large = open_piece(mark.key, entry, piece);
  if (!is_large.has_value()) {
    fail(ErrorKind::invalid_params,
         "entry {} of the log in etcd does not follow this replica's journal: etcd was wound back, and the "
         "cluster went on without what only this replica has. `helix cluster detach` lets you read it; to "
         "rejoin, give the replica an empty data folder",
         mark.position + 1);
  }
  LargeBatchNote large;
  if (*is_large) {
    large = from_json<LargeBatchNote>(JsonDoc::trusted(piece));
    if (!fs::exists(batches.path_of(large.name))) return large.name;
    piece = read_large_batch(batches.path_of(large.name), large);
  }
  add_rows(piece, rows);
  pass_entry(mark, entry, large);
  return std::nullopt;
}

}  // namespace helix::storage
