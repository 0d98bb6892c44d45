#pragma once

#include <string_view>

namespace helix::cli {

/// What each command that may wind the journal back ends with.
inline constexpr std::string_view kAfterRewind =
    "The next server starts paused. Revoke any key and erase any subject that has come back, then run\n"
    "`helix resume --all`. Each external call of a run that was live is then held, as it may have been made\n"
    "already, until a reviewer decides one with --release.";

}  // namespace helix::cli
