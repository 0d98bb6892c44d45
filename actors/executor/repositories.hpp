#pragma once

/// What this node's disk and its `[repos]` tables say of a mission's repository.

#include "config/settings.hpp"
#include "protocol/access.hpp"
#include "protocol/events/mission.hpp"

namespace helix::actors {

inline constexpr std::string_view kUnlistedRepository =
    "only the owner may name a repository that is not listed in [repos]";

/// The root of the checkout that the inputs name. Throws `invalid_params` for a bad folder or base, and
/// `authz_denied` for one that only the owner may name. It runs `git`.
std::string admit_checkout(const config::Settings& settings, const MissionInputs& inputs, bool is_owner);

/// The `[repos]` table of a checkout's root, or of the folder in it that was named; none if there is neither.
std::optional<Grants> listed_grants(const config::Config& config, const fs::path& root,
                                    const fs::path& folder);

/// Whether the grants hold something of the operator's that is not for this key.
bool is_closed_to(const Grants& grants, const TopKey& key);

/// What a mission gets of the listed grants. A key chooses its mission's commands and instructs its models,
/// so it gets only the network for `setup`, unless the table's `keys` name it.
Grants mission_grants(Grants listed, const TopKey& key);

/// The name of the mission's mirror.
std::string mirror_of(const MissionSurveyed& survey);

}  // namespace helix::actors
