#pragma once

#include <mutex>

#include "cli/local_server.hpp"
#include "clients/http/loop.hpp"

namespace helix::cli {

/// The `timeout` for a call that works through the whole store.
inline constexpr Millis kLongestChore = std::chrono::hours(12);

/// One event of a run, as a command sees it.
struct SeenEvent {
  std::string_view type;
  JsonView payload;
  std::string_view wire;
};

/// The AEP client behind every command. It calls `--url`, or else the data folder's server, which it starts
/// if need be. Its methods block, and throw the server's errors.
class Client {
 public:
  /// A command that starts work needs a server with this configuration, these keys and this version, and so
  /// replaces an idle one that has others. Any server will do for the rest, and completion starts none.
  enum class Need { any_server, fresh_server, running_server };

  explicit Client(const Invocation& invocation, Need need = Need::any_server);

  /// `timeout` is how long the server may take to answer.
  JsonDoc call(std::string_view method, const Json& params = Json::empty_object(),
               Millis timeout = std::chrono::minutes(1));
  /// Calls a method that starts a run. A Ctrl-C from here on is kept for `watch`.
  JsonDoc start(std::string_view method, const Json& params);
  /// Every item of a paged list, up to `most`.
  std::vector<Json> list(std::string_view method, const Json& params, std::size_t most);
  std::string artifact_bytes(std::string_view artifact_id);
  /// Hands `sink` a run's export as it arrives.
  void fetch_export(const std::string& run_id, std::function<void(std::string_view)> sink);

  /// Shows a run's events from the first until it ends, or the visitor returns false. If the server dies, it
  /// is started again and no event is missed or repeated.
  void follow(const std::string& run_id, const std::function<bool(const SeenEvent&)>& visit);

  /// `follow` for a run that this command started, with a status line: Ctrl-C cancels it, and a second leaves
  /// at once. Gives the ended run.
  JsonDoc watch(const std::string& run_id, const std::function<void(const SeenEvent&)>& visit);

 private:
  void connect(Need need);
  clients::HttpRequest request_for(std::string_view path) const;

  const Invocation& invocation_;
  ServerFile server_;
  mutable std::mutex mutex_;  ///< over `server_`, which a cancellation reads from another thread
  clients::HttpLoop loop_;
};

/// Asks a server to stop, and waits for it. With `only_if_idle`, returns false if it has a run running.
bool stop_server(const fs::path& data, const ServerFile& server, bool only_if_idle);

}  // namespace helix::cli
