#pragma once

/// Nodes share no disk, so a mission has a home: the node on which its checkout lies.

#include "actors/cluster/calls.hpp"
#include "protocol/mission.hpp"

namespace helix::actors {

class Settings;

struct Home {
  std::string node;
  std::string root;
  std::string folder_id;

  void fields(auto&& f) {
    f("node", node);
    f("root", root);
    f("folder_id", folder_id);
  }
};

/// The node that the inputs name; else `via`, or this one, if it has the folder; else the only other node
/// that has such a checkout. That node checks the inputs as `admit_checkout` does. It blocks.
Home find_home(Mesh& mesh, const MissionInputs& inputs, bool is_owner, const std::string& via);

/// The mission's home; or while that is absent, a linked node on its machine that sees the same folder, if
/// there is one. It blocks.
std::string acting_home(Mesh& mesh, const MissionInputs& inputs);

/// Answers other nodes' `find_home`.
void serve_homes(Mesh& mesh, WorkerPool& pool, const Settings& settings);

}  // namespace helix::actors
