#pragma once

/// What passes between two machines' mirrors of one checkout. Each call blocks, and what it writes to a
/// mirror is on disk on return. A mirror that has a commit has its history too, as far as the checkout had
/// it.

#include "workspace/git/mirror.hpp"

namespace helix::workspace {

using ObjectIds = std::vector<std::string>;

/// Those of `ids` that the mirror does not have.
ObjectIds lacking(const Mirror& mirror, ObjectIds ids);

/// The folders and files of these commits that the mirror does not have. A partial clone's history has such
/// gaps, and a later mission may start from one of those commits.
ObjectIds gaps_in(const Mirror& mirror, const ObjectIds& commits);

/// Some of the commits that missions have started from: a pack need not repeat what they hold.
ObjectIds bases_of(const Mirror& mirror);

/// Writes a pack of `wants` and all that they need, less what `haves` hold. Ids that the mirror does not have
/// are passed over. The folder of `file` must be a scratch folder.
void write_pack(const Mirror& mirror, const ObjectIds& wants, const ObjectIds& haves, const fs::path& file);

/// Checks and takes in a pack that lies in a scratch folder.
void add_pack(const Mirror& mirror, const fs::path& file);

/// What a mirror has learned from its checkout, apart from objects. Each is in base64, as it need not be
/// UTF-8.
struct MirrorSettings {
  std::string author;
  std::string exclude;
  std::string tags;
  std::string shallow;
  std::string line_endings;
  std::string global_attributes;
  std::string attributes;

  /// The objects that the tags name.
  ObjectIds tagged() const;

  HELIX_FIELDS(author, exclude, tags, shallow, line_endings, global_attributes, attributes)
};

MirrorSettings settings_of(const Mirror& mirror);
/// Where its history ends comes before the objects, and the rest after them.
void adopt_edges(const Mirror& mirror, const MirrorSettings& settings);
void adopt_settings(const Mirror& mirror, const MirrorSettings& settings);

/// A name of `Mirror::keep`, with a stamp by which machines tell the later of two commits that it has had.
struct StampedRef {
  std::string name;
  std::string commit;
  std::int64_t term = 0;  ///< the leader's that moved it
  std::int64_t moves = 0;

  bool is_later_than(const StampedRef& other) const {
    return std::pair(term, moves) > std::pair(other.term, other.moves);
  }

  HELIX_FIELDS(name, commit, term, moves)
};

std::optional<StampedRef> stamped_ref(const Mirror& mirror, const std::string& name);
std::vector<StampedRef> stamped_refs(const Mirror& mirror);

/// Keeps the commit, unless the name already has a stamp that is as late.
void keep_if_later(const Mirror& mirror, const StampedRef& ref);

}  // namespace helix::workspace
