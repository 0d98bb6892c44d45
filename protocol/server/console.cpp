/// The web console's files, which cmake/console.cmake bundles and embeds. They hold no data, so need no key.

#include "protocol/server/routes.hpp"

namespace helix {
extern const std::string_view kConsolePage;
extern const std::string_view kConsoleScript;
extern const std::string_view kConsoleStyles;
extern const std::string_view kConsoleIcon;
}  // namespace helix

namespace helix::server {
namespace {

/// The frame that shows an HTML mail inherits this, which is why style attributes are allowed.
constexpr std::string_view kConsolePolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; style-src-attr 'unsafe-inline'; "
    "img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

}  // namespace

std::span<const ConsoleFile> console_files() {
  static const auto files = std::to_array<ConsoleFile>({
      {"/", "text/html", kConsolePage},
      {"/console.js", "text/javascript", kConsoleScript},
      {"/console.css", "text/css", kConsoleStyles},
      {"/icon.svg", "image/svg+xml", kConsoleIcon},
  });
  return files;
}

void serve_console(Exchange& exchange, const ConsoleFile& file) {
  exchange.respond(200,
                   {{"Content-Type", fmt::format("{}; charset=utf-8", file.type)},
                    {"Content-Security-Policy", std::string(kConsolePolicy)},
                    {"Cache-Control", "no-cache"},
                    {"Referrer-Policy", "no-referrer"},
                    {"X-Content-Type-Options", "nosniff"}},
                   std::string(file.text));
}

}  // namespace helix::server
