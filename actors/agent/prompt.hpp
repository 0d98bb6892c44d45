#pragma once

#include "actors/tools/toolbox.hpp"

namespace helix::actors {

/// What goes before the conversation in every request. It holds no clock, so that providers can cache it.
struct Prompt {
  Prompt(const Run& run, const Definition& definition, double budget_usd, Toolset toolset);

  Toolset tools;
  std::string system;
  std::string digest;
  std::size_t bytes = 0;
};

}  // namespace helix::actors
