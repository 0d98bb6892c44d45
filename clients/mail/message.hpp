#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "protocol/base/time.hpp"

namespace helix::clients {

/// One message. Recipients are addresses, or `Name <address>`.
struct Mail {
  std::vector<std::string> to;
  std::vector<std::string> cc;
  std::vector<std::string> bcc;
  std::string subject;
  std::string body;
  std::string html;  ///< if not empty, offered as an alternative to `body`
};

/// The bare address in `address` or `Name <address>`. Throws `invalid_params` for anything else.
std::string mail_address(std::string_view mailbox);

/// Every bare address that the message goes to, once. Throws `invalid_params` for a bad one, or for none.
std::vector<std::string> recipients_of(const Mail& mail);

/// The message as 7-bit lines, in which no text of the caller's can become a header. `id` is a unique token.
std::string compose(const Mail& mail, std::string_view from, Time time, std::string_view id);

}  // namespace helix::clients
