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

  void fields(auto&& f) {
    f("url", url);
    f("command", command);
    f("bearer_env", bearer_env);
    f("env", env);
    f("ca_file", ca_file);
    f("trusted", trusted);
    f("timeout_seconds", timeout_seconds);
    f("keys", keys);
  }
  void validate() const;
};

struct WebConfig {
  /// URLs whose origins `helix.fetch_url` and attached MCP servers may reach although they are not public.
  std::vector<std::string> allow_private;

  void fields(auto&& f) { f("allow_private", allow_private); }
  void validate() const;
};

enum class SearchKind { searxng, exa };
constexpr auto enum_names(SearchKind) { return names("searxng", "exa"); }

struct SearchConfig {
  SearchKind kind = SearchKind::searxng;
  std::string url;
  std::string api_key_env;

  void fields(auto&& f) {
    f("kind", kind);
    f("url", url, kRequired);
    f("api_key_env", api_key_env);
  }
  void validate() const;
};

struct ReviewerConfig {
  std::string notify;      ///< a webhook's URL, or `mailto:` and an address
  std::string secret_env;  ///< signs the webhook

  void fields(auto&& f) {
    f("notify", notify, kRequired);
    f("secret_env", secret_env);
  }
  void validate() const;
};

}  // namespace helix::config
