#pragma once

#include "actors/system/actor_system.hpp"
#include "config/settings.hpp"
#include "protocol/base/workers.hpp"
#include "protocol/messages/address.hpp"
#include "protocol/messages/mesh.hpp"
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

/// Refs, by the name of their mirror.
using Inventory = std::map<std::string, std::vector<workspace::StampedRef>>;

/// Fetch a shipment from `node`. It fails with `not_found` if that does not have the commits either.
struct TakeShipment {
  using Reply = Unit;
  std::string node;
  Shipment shipment;
};

/// Have `node` take a shipment from this one. An executor can read that mirror meanwhile, and at no other
/// time.
struct SendShipment : TakeShipment {};

struct ReadInventory {
  using Reply = Inventory;
  std::string node;
};

/// The actor through which a node's mirrors and checkouts are known to other nodes. Commits are always
/// fetched, never pushed, so the node that lacks them says what it has.
using MirrorService = Address<TakeShipment, SendShipment, ReadInventory>;

/// The mesh must not be open yet.
void spawn_mirror_service(ActorSystem& system, MirrorService& address, Mesh& mesh, Workers& workers,
                          const fs::path& data_dir, const config::Settings& settings);

}  // namespace helix::actors
