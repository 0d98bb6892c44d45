#include "storage/blobs.hpp"

namespace helix::storage {
namespace {

std::string piece_key(std::string_view id, std::size_t offset) {
  return fmt::format("b/{}/{:012}", id, offset);
}

}  // namespace

void put_blob(Batch& batch, std::string_view id, std::string_view bytes) {
  for (std::size_t offset = 0; offset < bytes.size(); offset += kBlobPieceBytes) {
    batch.put(piece_key(id, offset), std::string(bytes.substr(offset, kBlobPieceBytes)));
  }
}

void remove_blob(Batch& batch, std::string_view id, std::size_t size) {
  for (std::size_t offset = 0; offset < size; offset += kBlobPieceBytes) batch.remove(piece_key(id, offset));
}

std::string read_blob_piece(const Reader& rows, std::string_view id, std::size_t offset) {
  auto piece = rows.get(piece_key(id, offset));
  if (!piece) fail(ErrorKind::not_found, "the bytes of {} are gone", id);
  return std::move(*piece);
}

std::string read_blob(const Reader& rows, std::string_view id, std::size_t size) {
  std::string bytes;

  while (bytes.size() < size) bytes += read_blob_piece(rows, id, bytes.size());
  return bytes;
}

}  // namespace helix::storage
