#pragma once

#include <string>

#include "protocol/base/fields.hpp"

namespace helix {

/// How to send mail: the `[mail]` table.
struct MailSettings {
  std::string url;   ///< `smtp://` or `smtps://`
  std::string from;  ///< an address, or `Name <address>`
  std::string user;
  std::string password_env;
  std::string ca_file;
  std::string password;  ///< resolved from `password_env`; not a field, so never written out

  HELIX_FIELDS(REQUIRED(url, from), user, password_env, ca_file)
};

}  // namespace helix
