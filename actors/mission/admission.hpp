#pragma once

/// What is settled about a mission before it runs: who may start it, and with what.

#include "actors/mission/state.hpp"
#include "actors/tree/runs.hpp"
#include "config/config.hpp"
#include "protocol/events/mission.hpp"

namespace helix::actors {

struct Call;
class Cluster;

inline constexpr std::string_view kUnlistedRepository =
    "only the owner may name a repository that is not listed in [repos]";

/// Checks the `run.create` of a mission, and fills in its goal, budget and home. Throws `invalid_params` for
/// bad inputs, and `authz_denied` for what only the owner may ask. It runs `git`.
void admit_mission(const Call& call, const config::Settings& settings, Cluster* cluster, RunRequest& request);

/// The part of that which needs this node's disk and `[repos]`. It gives the checkout's root.
std::string admit_checkout(const config::Settings& settings, const MissionInputs& inputs, bool is_owner);

/// The `[repos]` table of a checkout's root, or of the folder in it that was named; none if there is neither.
std::optional<Grants> listed_grants(const config::Config& config, const fs::path& root,
                                    const fs::path& folder);

/// What a mission gets of those. A key chooses its mission's commands and instructs its models, so it gets
/// only the network for `setup`, unless the table's `keys` name it.
Grants mission_grants(const config::Config& config, const fs::path& root, const MissionInputs& inputs);

/// The strategies that a key's mission may not use, by the same rule.
std::vector<Unavailable> closed_strategies(const std::vector<NamedStrategy>& strategies, const TopKey& key);

/// Throws `authz_denied` if the run is part of a mission that the caller could not have started as it is.
void admit_steering(const Call& call, const config::Settings& settings, Cluster* cluster, const Run& run);

/// The configured strategies; else a few approaches of the default provider; else the two searches.
std::vector<NamedStrategy> strategies_of(const config::Config& config);

/// Folds a mission from the journal. Throws `invalid_params` for any other run.
MissionState state_of(const storage::Reader& rows, const Run& run);

/// The result of a mission that has ended. Throws `invalid_params` for any other run.
MissionResult ended_mission(const Run& run);

}  // namespace helix::actors
