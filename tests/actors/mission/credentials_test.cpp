#include "actors/executor/credentials.hpp"

#include <fmt/format.h>

#include <boost/test/unit_test.hpp>

using namespace helix::actors;

BOOST_AUTO_TEST_CASE(credentials_are_told_from_other_settings_in_the_usual_kinds_of_file) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"export API_KEY=\"abc=def\" # mine\nDEBUG=everything\nKEY_FILE=dev.pem\nTOKEN=$OTHER", "abc=def"},
      {"DATABASE_URL=postgres://me:p4ss@db/x\r\nAUTH_URL=https://example.com/a@b\r\n", "p4ss"},
      {R"({"oauth": {"accessToken": "one", "token_type": "Bearer", "scopes": ["all"]}, "keys": ["two"]})",
       "one|two"},
      {"openai-api-key: 'abc'\nauthor: Pat Lee\nmodel: big", "abc"},
      {"//registry.example.com/:_authToken=abc", "abc"},
      {"machine example.com login me password abc", "abc"},
      {"-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQ==\n-----END KEY-----",
       "MIIEvQIBADANBgkqhkiG9w0BAQ=="},
      {"TOKEN_TTL=86400000\nCACHE_KEY_PREFIX=shop:v2:\nKEYCLOAK_REALM=my-company", ""},
      {"Just some words.\nlocalhost", ""}};
  for (const auto& [text, expected] : cases)
    BOOST_TEST(fmt::format("{}", fmt::join(credentials_in_file(text), "|")) == expected);
}
