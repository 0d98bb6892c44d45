#pragma once

/// Who may start a mission, and with what.

#include "actors/mesh/cluster.hpp"
#include "actors/tree/runs.hpp"
#include "node/api/call.hpp"

namespace helix::node {

/// Checks the `run.create` of a mission, and gives `done` the request with its goal, budget and home filled
/// in. Bad inputs are `invalid_params`, and what only the owner may ask is `authz_denied`, thrown or given to
/// `done`. It runs `git`.
void admit_mission(const Call& call, const config::Settings& settings, Cluster* cluster, RunRequest request,
                   const Done<RunRequest>& done);

/// Throws `authz_denied` if the run is part of a mission that the caller could not have started as it is.
void admit_steering(const Call& call, const config::Settings& settings, Cluster* cluster, const Run& run);

}  // namespace helix::node
