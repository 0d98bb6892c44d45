#pragma once

/// The tables that reach outside: MCP servers, the web, and reviewers. docs/tools.md describes each key.

#include "protocol/base/fields.hpp"

namespace helix::config {

struct McpServerConfig {
  std::string url;
  std::vector<std::string> command;
  std::string bearer_env;
  std::vector<std::string> env;  ///< the variables that a command gets, beyond a basic few
  std::string ca_file;
  bool trusted = false;  ///< whether to believe that a tool is read-only when it says so
  int timeout_seconds = 3600;
  std::vector<std::string> keys;  ///< those whose agents may use it, as the operator's may

  HELIX_FIELDS(url, command, bearer_env, env, ca_file, trusted, timeout_seconds, keys)
  void validate() const;
};

struct WebConfig {
  /// URLs whose origins `helix.fetch_url` and attached MCP servers may reach although they are not public.
  std::vector<std::string> allow_private;

  HELIX_FIELDS(allow_private)
  void validate() const;
};

enum class SearchEngine { searxng, exa };
constexpr auto enum_names(SearchEngine) { return names("searxng", "exa"); }

struct SearchConfig {
  SearchEngine kind = SearchEngine::searxng;
  std::string url;
  std::string api_key_env;

  HELIX_FIELDS(kind, REQUIRED(url), api_key_env)
  void validate() const;
};

struct ReviewerConfig {
  std::string notify;      ///< a webhook's URL, or `mailto:` and an address
  std::string secret_env;  ///< signs the webhook

  HELIX_FIELDS(REQUIRED(notify), secret_env)
  void validate() const;
};

}  // namespace helix::config
