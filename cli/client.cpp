#include "cli/client.hpp"

#include "actors/tools/catalog.hpp"
#include "cli/interrupt.hpp"
#include "cli/run_text.hpp"
#include "cli/terminal.hpp"
#include "config/settings.hpp"
#include "protocol/access.hpp"
#include "protocol/base/ids.hpp"
#include "protocol/base/text.hpp"
#include "storage/secrets.hpp"

namespace helix::cli {
namespace {

constexpr int kMaxReconnects = 30;
constexpr Millis kReconnectDelay{500};

clients::HttpRequest request_to(const ServerFile& server, std::string_view path) {
  clients::HttpRequest request{.url = server.url + std::string(path),
                               .headers = clients::bearer(server.token)};
  request.headers["Agent-Protocol-Version"] = kProtocolVersion;
  request.max_body_bytes = 256 << 20;
  request.ca_file = server.certificate;
  return request;
}

clients::HttpResponse post_call(clients::HttpLoop& loop, clients::HttpRequest request,
                                std::string_view method, const Json& params) {
  request.method = "POST";
  request.headers["Content-Type"] = "application/json";
  request.body = json_object("jsonrpc", "2.0", "id", 1, "method", method, "params", params).text();
  request.fresh_connection = true;
  return loop.fetch(std::move(request));
}

JsonDoc result_of(const clients::HttpResponse& response) {
  const JsonDoc answer = response.json();
  if (answer["error"].is_object())
    throw Error(static_cast<ErrorKind>(answer["error"]["code"].integer()),
                answer["error"]["message"].string());
  if (!answer["result"].exists()) fail(ErrorKind::internal, "cannot call the server: {}", response.problem());
  return JsonDoc(answer["result"].json());
}

/// Whether a cluster is between leaders, or a proxy before it between nodes.
bool is_unavailable(const clients::HttpResponse& response) { return response.status >= 502; }

const std::string& checked_id(const std::string& id) {
  if (!is_plain_id(id)) fail(ErrorKind::invalid_params, "\"{}\" is not an id", id);
  return id;
}

/// An error of the server's, with the way out where the command line knows one.
Error with_advice(const Error& error, std::string_view method) {
  std::string_view advice;
  if (error.kind() == ErrorKind::authn_failed)
    advice = "check HELIX_TOKEN; the owner makes keys with `helix keys create`";
  if (error.kind() == ErrorKind::not_found && method == "hold.decide") advice = "`helix holds` lists them";
  if (error.kind() == ErrorKind::not_found && (method == "run.get" || method == "run.cancel"))
    advice = "`helix runs` lists them";
  return advice.empty() ? error : make_error(error.kind(), "{}; {}", error.what(), advice);
}

}  // namespace

bool stop_server(const fs::path& data, const ServerFile& server, bool only_if_idle) {
  clients::HttpLoop loop;
  const auto response = post_call(loop, request_to(server, "/aep/v1/rpc"), "node.stop",
                                  json_object("only_if_idle", only_if_idle));
  // One that does not answer is already on its way out.
  if (!response.fault && !result_of(response)["stopping"].boolean()) return false;
  wait_for_exit(data);
  return true;
}

Client::Client(const Invocation& invocation, Need need) : invocation_(invocation) {
  connect(need);
  // This also has the server take in an edit made a moment ago.
  if (need == Need::fresh_server && !invocation.has("--url") && std::getenv("HELIX_TOKEN") == nullptr)
    call("node.status");
}

void Client::connect(Need need) {
  const char* token = std::getenv("HELIX_TOKEN");
  const std::lock_guard lock(mutex_);
  if (const auto url = invocation_.optional("--url")) {
    if (token == nullptr)
      fail(ErrorKind::invalid_params,
           "--url needs a key in HELIX_TOKEN; the server's owner makes one with `helix keys create`");
    server_ = {url->substr(0, url->find_last_not_of('/') + 1), std::string(trim(token))};
    return;
  }
  const fs::path data = invocation_.data_folder();
  fs::path config = invocation_.config_file();
  std::string identity;
  if (need == Need::fresh_server) {
    storage::Secrets secrets;
    identity = server_identity(
        config::Settings(config, config::current_environment(), secrets, actors::check_spelling).identity());
  } else if (!invocation_.has("--config") && fs::exists(data / "config.path")) {
    // Runs that wait must wake to the configuration that they were started under.
    config = read_file(data / "config.path");
  }

  const Descriptor starting = lock_starting(data);
  auto server = running_server(data);
  if (server && need == Need::fresh_server && server->identity != identity) {
    if (server->on_demand && stop_server(data, *server, true)) {
      server = start_server(data, config);
    } else {
      complain(
          "the running server has another configuration, keys or version, and is used as it is; `helix stop` "
          "ends it");
    }
  }
  if (!server && need == Need::running_server)
    fail(ErrorKind::lifecycle_conflict, "no server is running on the data folder {}", data.string());
  server_ = server ? std::move(*server) : start_server(data, config);
  if (token != nullptr) server_.token = trim(token);
}

clients::HttpRequest Client::request_for(std::string_view path) const {
  const std::lock_guard lock(mutex_);
  return request_to(server_, path);
}

JsonDoc Client::call(std::string_view method, const Json& params, Millis timeout) {
  const auto post = [&] {
    clients::HttpRequest request = request_for("/aep/v1/rpc");
    request.idle_timeout = timeout;
    return post_call(loop_, std::move(request), method, params);
  };
  auto response = post();
  if (response.fault && !response.fault->sent && !invocation_.has("--url")) {
    // The server was just leaving, for want of work.
    std::this_thread::sleep_for(kReconnectDelay);
    connect(Need::any_server);
    response = post();
  }
  if (invocation_.has("--url") && (response.fault || !response.json()["jsonrpc"].exists())) {
    fail(ErrorKind::internal,
         "no Helix server answered at --url ({}); give the address that `helix serve` printed",
         response.problem());
  }
  const auto result = try_result([&] { return result_of(response); });
  if (!result.ok()) throw with_advice(result.error(), method);
  return result.value();
}

JsonDoc Client::start(std::string_view method, const Json& params) {
  defer_interrupt();
  return call(method, params);
}

std::vector<Json> Client::list(std::string_view method, const Json& params, std::size_t most) {
  std::vector<Json> items;
  std::optional<std::string> cursor;
  do {
    const JsonDoc page =
        call(method, merged(params, json_object("cursor", cursor, "limit",
                                                std::min<std::size_t>(most - items.size(), 200))));
    for (const JsonView item : page["items"].items()) items.push_back(item.json());
    cursor = from_json<std::optional<std::string>>(page["cursor"]);
  } while (cursor && items.size() < most);
  return items;
}

std::string Client::artifact_bytes(std::string_view artifact_id) {
  auto response = loop_.fetch(
      request_for(fmt::format("/aep/v1/artifacts/{}/bytes", checked_id(std::string(artifact_id)))));
  if (!response.ok()) fail(ErrorKind::internal, "cannot fetch {}: {}", artifact_id, response.problem());
  return std::move(response.body);
}

void Client::fetch_export(const std::string& run_id, std::function<void(std::string_view)> sink) {
  clients::HttpRequest request = request_for(fmt::format("/aep/v1/runs/{}/export", checked_id(run_id)));
  request.sink = std::move(sink);
  const auto response = loop_.fetch(std::move(request));
  if (!response.ok())
    fail(ErrorKind::internal, "cannot export {}: {}", run_id,
         response.json()["message"].view(response.problem()));
}

void Client::follow(const std::string& run_id, const std::function<bool(const SeenEvent&)>& visit) {
  std::string since;
  bool done = false;
  for (int failures = 0;; ++failures) {
    std::optional<Error> thrown;
    const auto response =
        loop_.fetch(request_for(fmt::format("/aep/v1/runs/{}/events?since={}", checked_id(run_id), since)),
                    [&](const clients::SseEvent& frame) {
                      const auto more = try_result([&] {
                        const JsonDoc event = JsonDoc::trusted(frame.data);
                        since = event["event_id"].string();
                        done = done || frame.type == "run.ended";
                        return visit({frame.type, event["payload"], frame.data});
                      });
                      failures = 0;
                      if (!more.ok()) thrown = more.error();
                      const bool going = more.ok() && more.value();
                      done = done || !going;
                      return going;
                    });
    if (thrown) throw Error(*thrown);
    if (done) return;
    if (!response.fault && !response.ok() && !is_unavailable(response)) {
      fail(response.status == 404 ? ErrorKind::not_found : ErrorKind::internal, "{}",
           response.json()["message"].view(response.problem()));
    }
    if (failures >= kMaxReconnects) fail(ErrorKind::internal, "lost the server: {}", response.problem());
    std::this_thread::sleep_for(kReconnectDelay);
    // A server that was stopped on purpose has taken its file away, and is left stopped.
    const bool local = !invocation_.has("--url");
    if (local && !fs::exists(invocation_.data_folder() / "server.json") &&
        !running_server(invocation_.data_folder())) {
      fail(ErrorKind::internal,
           "the server was stopped; {0} goes on when it next starts (`helix events {0} --follow`)", run_id);
    }
    if (local && !server_.on_demand && !running_server(invocation_.data_folder())) continue;
    connect(Need::any_server);
    const auto health = loop_.fetch(request_for("/healthz"));
    if (health.status == 503 && health.json()["role"].view() == "leader")
      fail(ErrorKind::internal, "the server cannot write to its journal: see its log");
  }
}

JsonDoc Client::watch(const std::string& run_id, const std::function<void(const SeenEvent&)>& visit) {
  const Json named = json_object("run_id", run_id);
  const StatusLine status(invocation_.progress_stream());
  const OnInterrupt cancelling([&] {
    complain("cancelling; Ctrl-C again leaves without waiting");
    StatusLine::show("cancelling");
    if (const auto asked = try_result([&] { call("run.cancel", named); }); !asked.ok())
      complain(asked.error().what());
  });
  follow(run_id, [&](const SeenEvent& event) {
    if (const std::string activity = activity_after(event); !activity.empty()) StatusLine::show(activity);
    visit(event);
    return true;
  });
  return call("run.get", named);
}

}  // namespace helix::cli
