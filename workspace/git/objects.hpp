#pragma once

/// A mirror's objects as files, and which of them are needed. For the sources of this folder only.

#include <boost/functional/hash.hpp>
#include <unordered_set>

#include "workspace/git/library.hpp"

namespace helix::workspace::git {

struct SameObject {
  std::size_t operator()(const git_oid& id) const { return boost::hash_value(id.id); }
  bool operator()(const git_oid& one, const git_oid& other) const { return git_oid_equal(&one, &other) != 0; }
};
using ObjectSet = std::unordered_set<git_oid, SameObject, SameObject>;

/// The id that a line begins with, if it does.
std::optional<git_oid> leading_id(std::string_view line);
/// A line for each.
std::string lines_of(const std::vector<git_oid>& ids);

/// Every regular file at any depth; none if there is no such folder.
std::vector<fs::path> files_below(const fs::path& folder);
/// The id of the loose object in this file; none if it is a file of another kind.
std::optional<git_oid> loose_id(const fs::path& file);

/// The pack that this index belongs to, by itself.
Owned<git_odb> open_pack(const fs::path& index);
std::vector<git_oid> ids_in(const Owned<git_odb>& objects);
/// Puts a pack of only `kept` in the place of a pack. A crash may leave both.
void replace_pack(const Mirror& mirror, const fs::path& index, const std::vector<git_oid>& kept,
                  bool is_damaged);

/// Waits until nobody is `Mirror::writing`, and keeps them all out.
Descriptor lock_out_writers(const Mirror& mirror);

struct Reachable {
  ObjectSet present;
  std::vector<git_oid> absent;  ///< beyond a shallow edge, never fetched, or lost
};
/// What the refs and pins lead to. Without `with_bases`, a commit is not needed only for having been
/// imported.
Reachable reach_of(const Mirror& mirror, bool with_bases);

/// Removes every object, base, tag and LFS file that `reach_of` does not lead to, and all that git left half
/// written. Writers must be locked out. It is on disk on return.
void remove_unneeded(const Mirror& mirror, bool with_bases);

}  // namespace helix::workspace::git
