#pragma once

#include <functional>
#include <string>

#include "clients/http/loop.hpp"
#include "clients/mail/message.hpp"
#include "protocol/mail.hpp"

namespace helix::clients {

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
