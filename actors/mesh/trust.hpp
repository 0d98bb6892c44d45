#pragma once

/// What a certificate's role entitles a node to. Replicas trust each other with everything.

#include "actors/mesh/certificate.hpp"
#include "actors/mesh/links.hpp"

namespace helix::actors {

/// What a node says of itself that its certificate does not bear out, if anything.
std::optional<std::string> false_claim(const Certified& certified, const Hello& hello);

bool may_call(NodeRole caller, std::string_view topic);

/// Whether `node` is this one, or a linked replica. An executor is trusted only with what is lent to it.
bool is_trusted(const Mesh& mesh, const std::string& node);

}  // namespace helix::actors
