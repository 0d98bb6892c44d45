#pragma once

#include <string_view>

namespace helix::cli {

/// What each command that may wind the journal back ends with.
inline constexpr std::string_view kAfterRewind =
    "The next server starts paused. Place later legal holds again; then revoke any key and erase any "
    "subject\n"
    "that has come back, and run `helix resume --all`. Each external call of a run that was live is held, "
    "as\n"
    "it may have been made already, until a reviewer decides one with --release.";

}  // namespace helix::cli
