#pragma once

/// How RocksDB's write-ahead logs reach the disk.
///
/// A sync after an append must also write the file's new length and blocks, which takes as long again. So a
/// log is lengthened ahead of time with *filler*, a secret 16-byte mark over and over, and records are
/// written over that, past the page cache. Each write ends with the mark too. After a crash a log is cut at
/// its first mark: every sector that a torn write missed holds one, and all that was synced lies before it.
/// RocksDB then reads an ordinary log, and reports any damage in it.
///
/// A write that ends too near a sector's end for a mark is followed by zeros, which RocksDB skips. The next
/// write then syncs that sector before it touches any other.

#include <memory>

#include "protocol/base/file.hpp"

namespace rocksdb {
class Env;
}

namespace helix::storage {

/// The environment for the database in `folder`, which it must outlast. Checkpoints get logs without filler.
std::unique_ptr<rocksdb::Env> make_log_environment(const fs::path& folder);

}  // namespace helix::storage
