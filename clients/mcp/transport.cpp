#include "clients/mcp/transport.hpp"

#include "protocol/base/fields.hpp"
#include "protocol/base/text.hpp"

namespace helix::clients {

std::string RpcOutcome::complaint() const {
  if (status != Status::answered) return problem;
  return fmt::format("{} (error {})", one_line(answer["error"]["message"].view(), 2000),
                     answer["error"]["code"].integer());
}

Json answer_to_server(JsonView message) {
  if (!message["method"].is_string() || message["id"].is_null()) return {};
  const Json head = json_object("jsonrpc", "2.0", "id", message["id"]);
  if (message["method"].view() == "ping") return merged(head, json_object("result", Json::empty_object()));
  return merged(head, json_object("error", json_object("code", static_cast<int>(ErrorKind::method_not_found),
                                                       "message", "Helix does not offer this")));
}

}  // namespace helix::clients
