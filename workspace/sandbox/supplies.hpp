#pragma once

/// What a commit lacks and its tests need: installed dependencies, submodules and granted files.

#include <set>

#include "workspace/git/checkout.hpp"

namespace helix::workspace {

/// For each path below the root, the file that supplies it, or the folders, later ones covering earlier.
using Supplies = std::map<std::string, std::vector<fs::path>>;

/// Installed dependencies and submodules, as the checkout has them.
Supplies installed_in(const Checkout& checkout, const std::stop_token& stop);

/// The files of a `files` grant. Throws `invalid_params` for an entry that names nothing in the checkout.
Supplies granted_in(const Checkout& checkout, const std::vector<std::string>& patterns);

bool is_virtual_environment(const fs::path& folder);

/// Does this hold compiled code or a tool's cache, which validation must make afresh?
bool is_build_output(const fs::path& path);

/// Bubblewrap takes only so many arguments, and each mount slows every command. So of very many folders, all
/// but the largest are copied.
std::set<std::string> too_many_to_mount(const Supplies& supplies);

/// Copies a folder's files and links.
void copy_supply(const fs::path& from, const fs::path& to);

}  // namespace helix::workspace
