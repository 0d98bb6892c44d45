#pragma once

#include <string>

#include "clients/http/http.hpp"

namespace helix::clients {

/// What a reader would get from a fetched page, as UTF-8. HTML becomes light Markdown with whole links, and
/// loses its scripts, styles and menus. Throws `invalid_params` for a body that is not text.
std::string page_text(const HttpResponse& response);

}  // namespace helix::clients
