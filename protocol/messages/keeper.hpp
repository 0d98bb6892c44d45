#pragma once

/// All that the keeper of the record can be asked.

#include "protocol/base/file.hpp"
#include "protocol/catalog.hpp"
#include "protocol/messages/address.hpp"

namespace helix::actors {

/// Carry out this erasure, and answer with its manifest once the erased bytes have left the disk.
struct EraseSubject {
  using Reply = Json;
  Erasure erasure;
};

/// Remove each top run with its descendants, if all of them ended by `cutoff` and none holds data of a
/// subject under legal hold, and the sessions opened by then. Answer with a `Removed` once the bytes have
/// left the disk.
struct RemoveOldRecords {
  using Reply = Json;
  Time cutoff;
  bool dry_run = false;
};

/// Copy the node's data to this folder, which must be new or empty. All that was acknowledged before is in
/// the copy, which is on disk before the answer.
struct MakeBackup {
  using Reply = Json;
  fs::path folder;
};

/// An export has been opened, or closed.
struct NoteExport {
  bool is_open = false;
};

/// Answer whether any of the above is under way or waiting.
struct FindChores {
  using Reply = bool;
};

/// It does the first three one at a time, in the order of asking.
using Keeper = Address<EraseSubject, RemoveOldRecords, MakeBackup, NoteExport, FindChores>;

}  // namespace helix::actors
