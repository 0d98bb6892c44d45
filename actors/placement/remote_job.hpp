#pragma once

#include "actors/placement/commit_replicator.hpp"
#include "actors/placement/needs.hpp"
#include "actors/placement/placement.hpp"

namespace helix::actors {

/// What a lane remembers from one job to the next.
struct Tenancy {
  std::optional<Seat> slot;  ///< the one that the journal knows of
  int losses = 0;
  bool ref_is_recovered = false;
};

/// The leader's means of having a job done.
struct Agency {
  Services& services;
  Mesh& mesh;
  MirrorService& depot;
  CommitReplicator& custody;
  Placement& seating;
};

/// Sees one job through: finds it a node, gives that node the commits, and makes the work safe before the
/// reply is given. It blocks, for as long as a node that it needs is absent. What a user should know of all
/// this, it journals in the mission's run.
Json run_errand(const Agency& agency, const LaneId& lane, Tenancy& tenancy, Order order,
                std::stop_token stop);

}  // namespace helix::actors
