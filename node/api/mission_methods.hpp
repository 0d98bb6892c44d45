#pragma once

/// The methods of `helix.missions`. Each takes `run_id`, and `attempt` for one attempt's work in place of the
/// result.

#include "node/api/call.hpp"

namespace helix::actors {

/// Answers `{patch_base64}`.
void mission_diff(const Call& call);

/// Merges the change into the checkout's files, for the owner only. Answers `{changed, conflicts}`.
void mission_apply(const Call& call);

}  // namespace helix::actors
