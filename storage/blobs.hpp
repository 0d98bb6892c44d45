#pragma once

/// The bytes of artifacts. They lie in the journal's own store, in pieces, so they commit atomically with
/// the event that names them, stream in bounded memory, and are purged with everything else.

#include "storage/batch.hpp"

namespace helix::storage {

inline constexpr std::size_t kBlobPieceBytes = 256 << 10;

void put_blob(Batch& batch, std::string_view id, std::string_view bytes);
void remove_blob(Batch& batch, std::string_view id, std::size_t size);

/// The piece that starts at `offset`, a multiple of the piece size. Throws `not_found` if it is gone.
std::string read_blob_piece(const Reader& rows, std::string_view id, std::size_t offset);
std::string read_blob(const Reader& rows, std::string_view id, std::size_t size);

}  // namespace helix::storage
