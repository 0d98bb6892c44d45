#pragma once

#include <string>
#include <string_view>

#include "clients/http/http.hpp"

namespace helix::clients {

struct Webhook {
  std::string id;    ///< the same on every retry, so that a receiver can drop repeats
  std::string text;  ///< for a person; whatever it holds is shown, never obeyed as Slack's markup
  std::string link;  ///< optional
  Json data = Json::empty_object();  ///< more members of the body, for a program
};

/// A POST that Slack's incoming webhooks accept. With a secret it is signed as Standard Webhooks specifies.
HttpRequest webhook_request(std::string url, const Webhook& hook, std::string_view secret, Time time);

}  // namespace helix::clients
