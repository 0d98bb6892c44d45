#include "clients/mcp/civic.hpp"

#include "clients/http/address.hpp"
#include "protocol/base/text.hpp"

namespace helix::clients {
namespace {

/// A longer text that mentions authorization is some document, not a challenge.
constexpr std::size_t kMaxPlainChallengeBytes = 2000;

bool belongs_to_civic(const std::string& url, const std::string& civic_url) {
  const auto is_hosted = [](const std::optional<Origin>& origin) {
    return origin && origin->scheme == "https" && origin->host.ends_with(".civic.com");
  };
  const auto origin = origin_of(url);
  return origin == origin_of(civic_url) || (is_hosted(origin) && is_hosted(origin_of(civic_url)));
}

}  // namespace

Json civic_capabilities() {
  return json_object("experimental", json_object("civic:rest-auth", json_object("version", "1.0")));
}

std::optional<CivicChallenge> civic_challenge(JsonView result, const std::string& civic_url) {
  CivicChallenge challenge;
  for (const JsonView part : result["content"].items()) {
    const std::string_view name = part["resource"]["_meta"]["name"].view();
    if (name == "continue_job_id") challenge.job_id = part["resource"]["text"].view();
    if (name == "auth_polling_endpoint") challenge.poll_url = part["resource"]["text"].view();
  }
  if (!challenge.job_id.empty() && belongs_to_civic(challenge.poll_url, civic_url)) return challenge;

  const std::string text = mcp_result_text(result);
  if (text.size() > kMaxPlainChallengeBytes ||
      to_lower(text).find("authorization required") == std::string::npos) {
    return std::nullopt;
  }
  const std::string rest = text.substr(std::min(text.find("http"), text.size()));
  std::string link = rest.substr(0, rest.find_first_of(" \t\r\n\"')>]"));
  link.erase(link.find_last_not_of(".,") + 1);
  if (!belongs_to_civic(link, civic_url)) return std::nullopt;
  return CivicChallenge{link};
}

Cancel poll_civic(HttpLoop& loop, const HttpRequest& gateway, const CivicChallenge& challenge,
                  std::function<void(CivicPoll)> done) {
  HttpRequest request = gateway;
  request.url = challenge.poll_url;
  request.timeout = std::chrono::seconds(30);
  return loop.send(std::move(request), [done = std::move(done)](HttpResponse response) {
    using enum CivicPoll::State;
    const bool is_over = response.status == 422 || response.status == 404 || response.status == 410;
    done({response.status == 200 ? approved
          : is_over              ? failed
                                 : waiting,
          response.json()["authUrl"].string()});
  });
}

}  // namespace helix::clients
