#include <fmt/format.h>

#include "cli/client.hpp"
#include "cli/commands.hpp"

namespace helix::cli {
namespace {

std::string scopes_of(JsonView key) {
  return fmt::format("{}", fmt::join(from_json<std::vector<std::string>>(key["scopes"]), " "));
}

int create_key(const Invocation& invocation) {
  const JsonDoc key =
      Client(invocation)
          .call("key.create",
                json_object("name", invocation.text("NAME"), "scopes",
                            invocation.has("--scope") ? to_json(invocation.list("--scope")) : Json{}));
  invocation.print(key.json(), fmt::format("The key \"{}\" has: {}\nIts token is shown only now:\n{}",
                                           key["name"].view(), scopes_of(key), key["token"].view()));
  return 0;
}

int list_keys(const Invocation& invocation) {
  const JsonDoc answer = Client(invocation).call("key.list");
  Rows rows;
  for (const JsonView key : answer["keys"].items())
    rows.push_back(
        {{key["name"].view(), Tone::accent}, key["created_at"].view().substr(0, 10), scopes_of(key)});
  invocation.print(answer["keys"].json(), rows.empty()
                                              ? "There are no named keys; `helix keys create NAME` makes one."
                                              : table(rows));
  return 0;
}

int revoke_key(const Invocation& invocation) {
  const JsonDoc answer = Client(invocation).call("key.revoke", json_object("name", invocation.text("NAME")));
  invocation.print(answer.json(),
                   fmt::format("The key \"{}\" is revoked, with every key and token that it made.",
                               invocation.text("NAME")));
  return 0;
}

}  // namespace

void add_key_commands(Commands& commands) {
  const Parameter name{"NAME", "The key's name, by which a policy names it as a reviewer",
                       Parameter::Kind::required};
  commands.push_back(
      {"keys create",
       "Make a named key for a reviewer or a program",
       {name,
        {"--scope", "A scope, or aep:* for all; repeat it (default: those that a reviewer needs)",
         Parameter::Kind::list, "SCOPE"}},
       create_key,
       "helix keys create ci --scope run.create --scope run.read"});
  commands.push_back(
      {"keys list", "List the named keys and their scopes", {}, list_keys, "helix keys list --json"});
  commands.push_back({"keys revoke",
                      "Revoke a key, with the keys and tokens that it made",
                      {name},
                      revoke_key,
                      "helix keys revoke ci"});
}

}  // namespace helix::cli
