#pragma once

/// The built-in tools that read the web and run code.

#include "actors/tools/tool.hpp"

namespace helix::actors {

inline constexpr std::string_view kFetchTool = "helix.fetch_url";

std::shared_ptr<const Tool> make_fetch_url();
std::shared_ptr<const Tool> make_web_search();
std::shared_ptr<const Tool> make_run_code();

}  // namespace helix::actors
