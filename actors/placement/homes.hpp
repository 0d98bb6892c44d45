#pragma once

/// Nodes share no disk, so a mission has a home: the node on which its checkout lies.

#include "actors/mesh/calls.hpp"
#include "config/settings.hpp"
#include "protocol/mission.hpp"

namespace helix::actors {

struct Home {
  std::string node;
  std::string root;
  std::string folder_id;

  HELIX_FIELDS(node, root, folder_id)
};

/// The node that the inputs name; else `via`, or this one, if it has the folder; else the only other node
/// that has such a checkout. That node checks the inputs as `admit_checkout` does.
void find_home(Mesh& mesh, const MissionInputs& inputs, bool is_owner, const std::string& via,
               const Done<Home>& done);

/// The mission's home; or while that is absent, a linked node on its machine that sees the same folder, if
/// there is one.
void find_acting_home(Mesh& mesh, const MissionInputs& inputs, const Done<std::string>& done);

/// Answers other nodes' `find_home`.
void serve_homes(Mesh& mesh, Workers& workers, const config::Settings& settings);

}  // namespace helix::actors
