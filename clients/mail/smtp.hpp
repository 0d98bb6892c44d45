#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "clients/http/loop.hpp"
#include "protocol/base/time.hpp"
#include "protocol/mail.hpp"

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

struct MailOutcome {
  enum class Status {
    sent,      ///< the server took it, for every recipient
    not_sent,  ///< certainly not, to anyone
    unknown,   ///< the whole message left, and no answer came
  };
  Status status = Status::sent;
  std::string problem;  ///< empty when sent
};

/// Hands one message to the SMTP server, once, on a connection of its own. TLS is used whenever the server
/// offers it, and is required to send a password beyond this machine. A bad address is `not_sent`.
/// `done` runs on the loop's thread.
Cancel send_mail(HttpLoop& loop, const MailSettings& settings, Mail mail,
                 std::function<void(MailOutcome)> done);

}  // namespace helix::clients
