#include <boost/test/unit_test.hpp>

#include "clients/mcp/civic.hpp"
#include "clients/mcp/client.hpp"
#include "tests/clients/stub_server.hpp"

using namespace helix;
using namespace helix::clients;
using namespace std::chrono_literals;

namespace {

constexpr const char* kInitialized = R"({"protocolVersion":"2025-06-18"})";

std::string rpc_result(JsonView request, std::string_view result) {
  return json_object("id", request["id"], "result", Json::parse(result)).text();
}

/// One life of a stdio server, played by a function of the test's.
class PlayedServer final : public LineChannel {
 public:
  using Play = std::function<void(PlayedServer&, JsonView message)>;

  PlayedServer(Play play, Callbacks callbacks) : play_(std::move(play)), callbacks_(std::move(callbacks)) {}

  void write(std::string line) override {
    ++lines_;
    if (alive_) play_(*this, JsonDoc::parse(line));
  }
  void say(std::string line) const { callbacks_.on_line(std::move(line)); }
  void exit(bool read_the_last_line) {
    alive_ = false;
    callbacks_.on_close("it exited", read_the_last_line ? lines_ : lines_ - 1);
  }

 private:
  Play play_;
  Callbacks callbacks_;
  std::size_t lines_ = 0;
  bool alive_ = true;
};

/// A client of an old server that exits on `server/discover`, and leaves all but its opening to `play`.
struct StdioRig {
  explicit StdioRig(const PlayedServer::Play& play) {
    const auto whole = [play](PlayedServer& server, JsonView message) {
      const std::string_view method = message["method"].view();
      if (method == "server/discover") return server.exit(true);
      if (method == "initialize") return server.say(rpc_result(message, kInitialized));
      if (method != "notifications/initialized") play(server, message);
    };
    client = std::make_shared<McpClient>(
        loop, McpEndpoint{.start_server = [whole](LineChannel::Callbacks callbacks) {
          return std::make_unique<PlayedServer>(whole, std::move(callbacks));
        }});
  }

  HttpLoop loop;
  std::shared_ptr<McpClient> client;
};

RpcOutcome call_tool(McpClient& client, const McpCall& call = {.tool = {"f"}}) {
  return awaited<RpcOutcome>([&](auto done) { client.call(call, done); });
}

/// A client of an HTTP server that gives each request, and its body, to `play`.
struct HttpRig {
  explicit HttpRig(std::function<void(Peer, const std::string&, JsonView)> play)
      : server([play = std::move(play)](Peer peer) {
          const std::string request = peer.read_request();
          if (!request.empty())
            play(peer, request, HttpResponse{.body = request.substr(request.find("\r\n\r\n"))}.json());
        }) {}

  StubServer server;
  HttpLoop loop;
  std::shared_ptr<McpClient> client = std::make_shared<McpClient>(loop, McpEndpoint{{.url = server.url()}});
};

}  // namespace

BOOST_AUTO_TEST_SUITE(mcp)

using enum RpcOutcome::Status;

BOOST_AUTO_TEST_CASE(every_page_of_tools_is_read_even_after_an_empty_cursor) {
  StdioRig rig([](PlayedServer& server, JsonView message) {
    server.say("Starting up...");
    server.say(rpc_result(message, message["params"]["cursor"].exists()
                                       ? R"({"tools":[{"name":"b","annotations":{"readOnlyHint":true}},{}]})"
                                       : R"({"tools":[{"name":"a"}],"nextCursor":""})"));
  });
  awaited<Result<>>([&](auto done) { rig.client->refresh_tools(done); }).value();
  const auto& tools = rig.client->last_listed();
  BOOST_REQUIRE(tools.size() == 2);
  BOOST_TEST((!tools[0].read_only && tools[1].read_only));
}

BOOST_AUTO_TEST_CASE(a_call_is_resent_only_if_the_dead_server_never_read_it) {
  int calls = 0;
  StdioRig rig([&](PlayedServer& server, JsonView message) {
    ++calls;
    calls <= 2 ? server.exit(calls == 1) : server.say(rpc_result(message, "{}"));
  });
  BOOST_TEST((call_tool(*rig.client).status == unknown));
  BOOST_TEST(calls == 1);
  BOOST_TEST((call_tool(*rig.client).status == not_sent));
  BOOST_TEST(call_tool(*rig.client).has_result());
}

BOOST_AUTO_TEST_CASE(the_server_is_answered_and_told_of_a_call_that_is_given_up) {
  std::vector<std::string> heard;
  StdioRig rig([&](PlayedServer& server, JsonView message) {
    if (message["method"].view() != "tools/call") return heard.push_back(message.json().text());
    server.say(R"({"id":"p","method":"ping"})");
    server.say(json_object("id", message["id"], "method", "roots/list").text());
  });
  BOOST_TEST((call_tool(*rig.client, {.tool = {"f"}, .timeout = 50ms}).status == unknown));
  BOOST_REQUIRE(heard.size() == 3);
  BOOST_TEST(heard[0] == R"({"jsonrpc":"2.0","id":"p","result":{}})");
  BOOST_TEST(JsonDoc::parse(heard[1])["error"]["code"].integer() == -32601);
  BOOST_TEST(JsonDoc::parse(heard[2])["method"].view() == "notifications/cancelled");
}

BOOST_AUTO_TEST_CASE(a_forgotten_session_is_opened_again_and_a_broken_stream_is_resumed) {
  std::atomic<int> sessions = 0;
  std::string answer;
  HttpRig rig([&](Peer peer, const std::string& request, JsonView message) {
    if (message["method"].view() == "initialize") {
      return peer.answer(rpc_result(message, kInitialized), 200,
                         fmt::format("Mcp-Session-Id: s{}\r\n", ++sessions));
    }
    if (request.find("Mcp-Session-Id: s2") == std::string::npos) return peer.answer("", 404);
    if (message["method"].view() == "tools/call") answer = rpc_result(message, "{}");
    peer.open_stream();
    peer.write(request.find("Last-Event-ID: e1") == std::string::npos ? "id: e1\ndata:\n\n"
                                                                      : "data: " + answer + "\n\n");
  });
  BOOST_TEST(call_tool(*rig.client).has_result());
  BOOST_TEST(sessions == 2);
}

BOOST_AUTO_TEST_CASE(a_stateless_call_echoes_its_state_and_is_never_repeated_after_a_fault) {
  std::atomic<int> acts = 0;
  HttpRig rig([&](Peer peer, const std::string&, JsonView message) {
    if (message["method"].view() == "server/discover")
      return peer.answer(rpc_result(message, R"({"supportedVersions":["2026-07-28"]})"));
    if (message["params"]["requestState"].view() != "s") {
      return peer.answer(rpc_result(message, R"({"resultType":"input_required","requestState":"s"})"));
    }
    if (++acts == 2) peer.answer("", 502);
    if (acts == 3) peer.answer("", 401);
  });
  for (const auto expected : {unknown, unknown, not_sent}) {
    BOOST_TEST((call_tool(*rig.client).status == expected));
  }
  BOOST_TEST(acts == 3);
}

BOOST_AUTO_TEST_CASE(marked_arguments_become_headers_that_cannot_break_out) {
  const auto tool_with = [](std::string_view property) {
    return read_mcp_tool(
        JsonDoc::parse(fmt::format(R"({{"name":"f","inputSchema":{{"properties":{{"a":{}}}}}}})", property)));
  };
  const auto tool = tool_with(R"({"type":"string","x-mcp-header":"A"})");
  BOOST_TEST(routing_headers(*tool, json_object("a", "x\r\n")).at("Mcp-Param-A") == "=?base64?eA0K?=");
  BOOST_TEST(!routing_headers(*tool, Json::empty_object()).contains("Mcp-Param-A"));
  BOOST_TEST(!tool_with(R"({"type":"string","x-mcp-header":"A: b"})"));
  BOOST_TEST(!tool_with(R"({"type":"number","x-mcp-header":"A"})"));
}

BOOST_AUTO_TEST_CASE(a_result_is_its_text_or_else_its_structure) {
  BOOST_TEST(
      mcp_result_text(JsonDoc::parse(
          R"({"content":[{"text":"a"},{"resource":{"text":"b"}},{"data":"AAAA","mimeType":"image/png"}]})")) ==
      "a\nb\n[image/png of about 3 bytes, not shown]");
  BOOST_TEST(mcp_result_text(JsonDoc::parse(R"({"content":[],"structuredContent":[1]})")) == "[1]");
}

BOOST_AUTO_TEST_CASE(only_links_to_civic_make_a_challenge) {
  const auto challenge = [](const Json& first, const Json& second = Json::empty_object()) {
    return civic_challenge(JsonDoc(json_object("content", std::array{first, second})),
                           "https://app.civic.com/hub/mcp");
  };
  const auto resource = [](const char* name, const char* text) {
    return json_object("resource", json_object("_meta", json_object("name", name), "text", text));
  };
  const Json job = resource("continue_job_id", "j");
  BOOST_TEST(challenge(job, resource("auth_polling_endpoint", "https://auth.civic.com/p"))->job_id == "j");
  BOOST_TEST(!challenge(job, resource("auth_polling_endpoint", "https://civic.com.example.com/p")));
  BOOST_TEST(
      challenge(json_object("text", "Authorization required: [here](https://app.civic.com/a?b=1)."))->link ==
      "https://app.civic.com/a?b=1");
  BOOST_TEST(!challenge(json_object("text", "Authorization required: https://example.com/a")));
}

BOOST_AUTO_TEST_CASE(a_list_of_tools_is_bounded_in_bytes_across_its_pages) {
  const std::string page = fmt::format(
      R"({{"tools":[{{"name":"f","description":"{}"}}],"nextCursor":"more"}})", std::string(6 << 20, 'x'));
  StdioRig rig([&](PlayedServer& server, JsonView message) { server.say(rpc_result(message, page)); });
  const auto listed = awaited<Result<>>([&](auto done) { rig.client->refresh_tools(done); });
  BOOST_TEST(listed.error().what() == "its list of tools is larger than 16 MiB");
}

BOOST_AUTO_TEST_CASE(a_server_that_floods_a_stream_with_its_own_requests_ends_only_that_call) {
  HttpRig rig([](Peer peer, const std::string& /*request*/, JsonView message) {
    const std::string_view method = message["method"].view();
    if (method == "initialize") return peer.answer(rpc_result(message, kInitialized));
    if (method == "server/discover") return peer.answer("", 400);
    if (method != "tools/call") return peer.answer("", 202);
    std::string pings;
    for (int id = 0; id < 500; ++id) pings += fmt::format("data: {{\"id\":{},\"method\":\"ping\"}}\n\n", id);
    peer.open_stream();
    peer.write(pings);
    peer.wait_for_hang_up();
  });
  const RpcOutcome outcome = call_tool(*rig.client);
  BOOST_TEST((outcome.status == RpcOutcome::Status::unknown));
  BOOST_TEST(outcome.problem.find("more than 64 requests of its own") != std::string::npos, outcome.problem);
}

BOOST_AUTO_TEST_SUITE_END()
