#pragma once

/// The server's log: one JSON object a line, on stderr. Nothing that a person or a model wrote goes in it,
/// as no erasure could take it out again.

#include "actors/system/log_record.hpp"
#include "node/vocabulary.hpp"
#include "protocol/base/async.hpp"
#include "storage/secrets.hpp"

namespace helix::node {

/// Routes spdlog, and so every message of the process, into the log. A thread of its own writes the lines; if
/// stderr stalls the oldest that wait are dropped, and nobody else is held up.
void start_log();
/// Keeps credentials out of the lines from now on. `secrets` must last as long as the process.
void mask_log(const storage::Secrets& secrets);

std::size_t dropped_log_lines();
/// `done` hears when the lines so far have been written, which is never while stderr is stalled.
void flush_log(Done<> done);

}  // namespace helix::node
