#pragma once

/// Copies of a whole journal, with the node's two secrets, for replicas that the log cannot bring up to date.

#include "actors/mesh/file_transfer.hpp"
#include "actors/replica/log_reader.hpp"
#include "actors/services.hpp"

namespace helix::actors {

/// Gives copies to other nodes. It makes and removes them on `thread`, which must have just one.
void serve_copies(Services& services, Mesh& mesh, FileTransfer& parcels, WorkerPool& thread);
/// Removes the copies that are being given, whose takers then start again. Call it on that thread.
void withdraw_copies(const Services& services);

/// Takes a copy from `source`, and leaves it for the next start to put in place. It blocks, and throws.
/// Meanwhile it follows the log, and tells `kept` up to where it needs that no more.
void take_copy(const Services& services, Mesh& mesh, const FileTransfer& parcels, const std::string& source,
               const LogReader& log, const std::function<void(const Mark&)>& kept);

}  // namespace helix::actors
