#pragma once

/// Git LFS without the `git-lfs` program: pointers in commits, contents in `lfs/objects` of a git folder.

#include "workspace/git/mirror.hpp"

namespace helix::workspace::lfs {

/// Where a git folder keeps the content that a blob points to; nothing if the blob is no pointer.
std::optional<fs::path> place_of(std::string_view blob);

/// The file with a pointer's content, in the mirror or the user's repository; nothing if it was never
/// fetched.
std::optional<fs::path> find(const Mirror& mirror, std::string_view blob);

/// The blob that stands for content with this SHA-256 and size.
std::string pointer_to(std::string_view digest, std::uintmax_t bytes);

/// Stores content in the mirror, and gives the pointer to commit.
std::string store(const Mirror& mirror, std::string_view content);

}  // namespace helix::workspace::lfs
