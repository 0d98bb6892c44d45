#pragma once

#include "actors/tools/toolbox.hpp"
#include "config/config.hpp"
#include "storage/reader.hpp"

namespace helix::actors {

/// Throws unless `caller` is the hold's reviewer, and this verdict is one that can be given on it.
void check_verdict(const storage::Reader& rows, const config::Config& config, const Toolbox& toolbox,
                   const Hold& hold, const HoldAnswer& verdict, const std::string& caller);

}  // namespace helix::actors
