#pragma once

#include <set>

#include "actors/mesh/file_transfer.hpp"
#include "actors/system/worker_pool.hpp"
#include "workspace/git/packs.hpp"

namespace helix::actors {

/// Has a node fetch commits from the caller, and then keep refs.
struct Shipment {
  static constexpr std::string_view kTopic = "mission.take";
  using Reply = bool;
  std::string mirror;
  workspace::ObjectIds commits;
  workspace::ObjectIds earlier;  ///< commits that the node probably has, and that the new ones build on
  /// Also fetch the mirror's settings, and see that no file is missing. It is implied when the node has none
  /// of `earlier`.
  bool in_full = false;
  std::vector<workspace::StampedRef> refs;
  std::string mission;  ///< whose commits they are; empty if the refs say so

  HELIX_FIELDS(mirror, commits, earlier, in_full, refs, mission)
};

struct FindRef {
  static constexpr std::string_view kTopic = "mission.ref";
  using Reply = std::optional<workspace::StampedRef>;
  std::string mirror;
  std::string name;

  HELIX_FIELDS(mirror, name)
};

/// Has a node forget these missions' refs, and collect its garbage.
struct Tidy {
  static constexpr std::string_view kTopic = "mission.tidy";
  using Reply = bool;
  std::vector<std::string> forgotten;

  HELIX_FIELDS(forgotten)
};

/// Has a node remove all that it keeps of these missions. It costs little once that is done.
struct EraseMissions {
  static constexpr std::string_view kTopic = "mission.erase";
  using Reply = bool;
  std::vector<std::string> missions;

  HELIX_FIELDS(missions)
};

/// Refs that only keep a mirror whole while its node works for a mission. They are never copied.
inline constexpr std::string_view kLentRefs = "lent";

/// Refs, by the name of their mirror.
using Inventory = std::map<std::string, std::vector<workspace::StampedRef>>;

/// A node's mirrors, as other nodes see them. Commits are always fetched, never pushed, so the node that
/// lacks them says what it has. Every method blocks, and any thread may call it.
class MirrorService {
 public:
  /// It serves the requests above from then on.
  MirrorService(Mesh& mesh, Workers& pool, fs::path data_dir);

  workspace::Mirror mirror(const std::string& name) const {
    return workspace::Mirror::named(data_dir_, name);
  }
  /// Throws `not_found` if `node` does not have the commits either.
  void take(const std::string& node, const Shipment& shipment);
  /// Has `node` take a shipment from this one. An executor can read that mirror meanwhile, and at no other
  /// time.
  void send(const std::string& node, const Shipment& shipment);
  Inventory inventory_of(const std::string& node) const;
  /// Drops `kLentRefs/visit` from every mirror; all such refs if `visit` is empty.
  void forget_lent(const std::string& visit) const;

 private:
  template <class Reply>
  Reply fetch_record(const std::string& node, std::string_view topic, std::string request) const;
  void fetch_objects(const std::string& node, const workspace::Mirror& mirror,
                     const workspace::ObjectIds& wants, const workspace::ObjectIds& haves) const;
  void fill_gaps(const std::string& node, const workspace::Mirror& mirror,
                 const workspace::ObjectIds& commits) const;
  /// The Git LFS content that these commits point to, as far as missions have added it.
  void fetch_lfs(const std::string& node, const workspace::Mirror& mirror,
                 const workspace::ObjectIds& commits) const;
  /// The mirror, if `node` may read it.
  workspace::Mirror mirror_for(const std::string& node, const std::string& name);
  std::mutex& turn_at(const std::string& mirror);

  Mesh& mesh_;
  const fs::path data_dir_;
  FileTransfer transfers_;
  std::mutex mutex_;
  std::map<std::string, std::mutex> turns_;  ///< so that two missions do not both fetch one repository
  std::multiset<std::pair<std::string, std::string>> sending_;  ///< node and mirror
  WorkerPool takers_;
};

}  // namespace helix::actors
