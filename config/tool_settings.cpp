#include "config/tool_settings.hpp"

namespace helix::config {
namespace {

bool is_web_url(std::string_view text) { return text.starts_with("http://") || text.starts_with("https://"); }

void require_web_url(std::string_view key, std::string_view text) {
  if (!is_web_url(text)) fail(ErrorKind::invalid_params, "{} must start with http:// or https://", key);
}

}  // namespace

void McpServerConfig::validate() const {
  if (url.empty() == command.empty())
    fail(ErrorKind::invalid_params, "an MCP server needs either url or command");
  if (!url.empty()) require_web_url("url", url);
  if (timeout_seconds < 1) fail(ErrorKind::invalid_params, "timeout_seconds must be at least 1");
}

void WebConfig::validate() const {
  for (const std::string& url : allow_private) require_web_url("each of allow_private", url);
}

void SearchConfig::validate() const { require_web_url("url", url); }

void ReviewerConfig::validate() const {
  if (!is_web_url(notify) && !notify.starts_with("mailto:")) {
    fail(ErrorKind::invalid_params, "notify must start with https://, http:// or mailto:");
  }
}

}  // namespace helix::config
