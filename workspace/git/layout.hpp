#pragma once

/// What the data folder holds for each checkout, beyond a bare repository's own files.

#include <string_view>

namespace helix::workspace::layout {

inline constexpr std::string_view kMirrors = "mirrors";  ///< in the data folder; the rest are in a mirror
inline constexpr std::string_view kPool = "pool";        ///< N/tree and an index for each worktree
/// So that no version trusts the files that another checked out.
inline constexpr std::string_view kIndex = "index-" HELIX_VERSION;
inline constexpr std::string_view kAuthor = "author";  ///< the user's name and address, a line each
inline constexpr std::string_view kTags = "tags";      ///< the user's tags, in the form of packed-refs
inline constexpr std::string_view kUserGitDir = "user-git-dir";
inline constexpr std::string_view kKeptRefs = "refs/helix/";
inline constexpr std::string_view kStamps = "stamps";  ///< in a cluster, a file for each ref that may move
inline constexpr std::string_view kShallow = "shallow";
inline constexpr std::string_view kBaseRefs = "refs/helix/bases/";  ///< one for each commit imported
inline constexpr std::string_view kExclude = "info/exclude";
inline constexpr std::string_view kAttributes = "info/attributes";
inline constexpr std::string_view kGlobalAttributes = "info/global-attributes";
inline constexpr std::string_view kLineEndings = "info/line-endings";  ///< the user's settings, as git config
inline constexpr std::string_view kPins = "pins";            ///< a file of commit ids for each mission
inline constexpr std::string_view kNobody = "nobody";        ///< the file of pins that are no mission's
inline constexpr std::string_view kInspected = "inspected";  ///< older objects were found whole
inline constexpr std::string_view kLfs = "lfs";

/// In the data folder: a file for each erased mission, which is empty until all of its work is gone.
inline constexpr std::string_view kErased = "erased";

}  // namespace helix::workspace::layout
