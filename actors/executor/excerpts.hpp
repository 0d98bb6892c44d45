#pragma once

#include "protocol/messages/jobs.hpp"
#include "workspace/git/mirror.hpp"

namespace helix::actors {

/// What a planner and bidders are shown of a commit: a few thousand tokens, chosen by the rare words that
/// files share with `hints`. `project` is the folder of the mission, relative to the root.
Excerpts excerpts_of(const workspace::Mirror& mirror, const std::string& commit, const std::string& project,
                     std::string_view hints);

}  // namespace helix::actors
