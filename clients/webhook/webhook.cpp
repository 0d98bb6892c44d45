#include "clients/webhook/webhook.hpp"

#include "protocol/base/crypto.hpp"
#include "protocol/base/fields.hpp"

namespace helix::clients {
namespace {

/// Slack reads `<...>` as a link or a mention.
std::string slack_escape(std::string_view text) {
  std::string escaped;
  for (const char c : text)
    escaped += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : std::string(1, c);
  return escaped;
}

std::string signing_key(std::string_view secret) {
  constexpr std::string_view kEncoded = "whsec_";
  const auto decoded =
      secret.starts_with(kEncoded) ? from_base64(secret.substr(kEncoded.size())) : std::nullopt;
  return decoded.value_or(std::string(secret));
}

}  // namespace

HttpRequest webhook_request(std::string url, const Webhook& hook, std::string_view secret, Time time) {
  const std::string text = slack_escape(hook.link.empty() ? hook.text : hook.text + "\n" + hook.link);
  // Unfurling would have Slack fetch any address that a model put in the text.
  const Json body = merged(
      json_object("text", text, "mrkdwn", false, "unfurl_links", false, "unfurl_media", false), hook.data);
  const std::string seconds = std::to_string(time.time_since_epoch() / std::chrono::seconds(1));
  Headers headers{{"webhook-id", hook.id}, {"webhook-timestamp", seconds}};
  if (!secret.empty()) {
    headers["webhook-signature"] =
        "v1," +
        to_base64(hmac_sha256(signing_key(secret), fmt::format("{}.{}.{}", hook.id, seconds, body.text())));
  }
  HttpRequest request = json_post(std::move(url), body.text(), std::move(headers));
  request.timeout = std::chrono::seconds(30);
  return request;
}

}  // namespace helix::clients
