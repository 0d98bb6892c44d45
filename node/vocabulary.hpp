#pragma once

/// The node is written in the actors' words. These are the ones that its headers only name.

namespace helix::actors {

class Cluster;
class ClusterNetwork;
class MemoryIndex;
class Models;
class Toolbox;

}  // namespace helix::actors

namespace helix::node {

using namespace actors;

}  // namespace helix::node
