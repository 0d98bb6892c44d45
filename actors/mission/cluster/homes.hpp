#pragma once

/// Nodes share no disk, so a mission has a home: the node on which its checkout lies.

#include "actors/cluster/calls.hpp"
#include "protocol/mission.hpp"

namespace helix::actors {

class Settings;

struct Home {
  std::string node;
  std::string root;
};

/// The node that the inputs name; else `via`, or this one, if it has the folder; else the only other node
/// that has such a checkout. That node checks the inputs as `admit_checkout` does. It blocks.
Home find_home(Mesh& mesh, const MissionInputs& inputs, bool is_owner, const std::string& via);

/// Answers other nodes' `find_home`.
void serve_homes(Mesh& mesh, WorkerPool& pool, const Settings& settings);

}  // namespace helix::actors
