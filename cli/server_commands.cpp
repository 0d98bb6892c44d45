#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <thread>

#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/handover.hpp"
#include "cli/process_surroundings.hpp"
#include "node/access/keys.hpp"
#include "node/node.hpp"
#include "node/telemetry/log.hpp"
#include "protocol/server/forwarding/forwarding.hpp"
#include "protocol/server/routes.hpp"
#include "storage/data_folder.hpp"
#include "workspace/sandbox/limits/cgroup.hpp"

namespace helix::cli {
namespace {

constexpr auto kIdleExitDelay = std::chrono::seconds(15);
/// For the calls that a restart refuses to be answered.
constexpr Millis kLastAnswers{30};
constexpr auto kLongestStop = std::chrono::seconds(20);
/// For the log's last lines, before a restart and before the end.
constexpr Millis kLongestLogWait{100};
constexpr Millis kLongestLogDrain{500};
constexpr auto kLongestJoin = std::chrono::seconds(5);

/// Has the signals that end the server wait to be asked for. It must come before any thread starts.
sigset_t prepare_process() {
  sigset_t stops;
  sigemptyset(&stops);
  sigaddset(&stops, SIGINT);
  sigaddset(&stops, SIGTERM);
  sigaddset(&stops, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &stops, nullptr);
  // A write to a closed pipe, or past a file size limit, is then an error like any other.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // Each subscriber and each model call in flight is a socket.
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  workspace::use_delegated_cgroup();
  node::start_log();
  return stops;
}

/// The code is in the fragment, which reaches no proxy's log and no program that previews links.
std::string sign_in_link(const ServerFile& server) {
  return fmt::format("{}/#link={}", server.url, node::make_sign_in_code(server.token, now()));
}

/// In a cluster, the leader's routes answer what any node takes.
std::unique_ptr<server::Listener> listen_for(node::Node& node, const server::Endpoint& endpoint) {
  auto router = server::make_router(node, node.settings().config()->server.public_url);
  actors::Cluster* cluster = node.cluster();
  if (cluster == nullptr) return server::Listener::bind(endpoint, std::move(router));
  const server::Forwarding forwarding{node,
                                      cluster->mesh(),
                                      cluster->mesh().self().name,
                                      [cluster] { return cluster->leader(); },
                                      [&node] { return node.is_stopping(); },
                                      std::move(router),
                                      node.owner_token()};
  auto listener = server::Listener::bind(endpoint, server::make_front(forwarding));
  server::serve_forwarded(forwarding, listener->thread());
  return listener;
}

/// For the main thread, which has nothing else to do: begins some work, and waits for its end or the timeout.
/// Throws the work's error.
void wait_until_done(const std::function<void(Done<>)>& begin, Millis timeout = std::chrono::years(1)) {
  const auto outcome = std::make_shared<std::promise<Result<>>>();
  auto ended = outcome->get_future();
  begin([outcome](Result<> given) { outcome->set_value(std::move(given)); });
  if (ended.wait_for(timeout) == std::future_status::ready) ended.get().value();
}

/// The signal that came, if one did, or else -1.
int wait_for_signal(const sigset_t& signals, Millis longest) {
  const timespec time{longest.count() / 1000, longest.count() % 1000 * 1'000'000};
  return sigtimedwait(&signals, nullptr, &time);
}

void announce_server(const Invocation& invocation, const node::Node& node, const std::string& url,
                     bool again) {
  const fs::path data = invocation.data_folder();
  const fs::path config_file = invocation.config_file();
  if (fs::exists(config_file)) write_file(data / "config.path", config_file.string());
  const ServerFile file{url,
                        node.owner_token(),
                        getpid(),
                        node.public_key(),
                        node.settings().config()->server.tls_certificate,
                        invocation.has("--on-demand"),
                        server_identity(node.settings().identity())};
  write_file_durably(data / "server.json", to_json(file).text() + '\n');
  if (again) return;
  // Anything but a terminal may be a log, whose readers must not be signed in.
  const bool is_executor = fs::exists(data / storage::kClusterKeyFile);
  const std::string console = is_executor ? "`helix console` on a replica prints a link that signs you in"
                              : isatty(STDOUT_FILENO) != 0
                                  ? "Open the console: " + sign_in_link(file)
                                  : "`helix console` prints a link that signs you in";
  invocation.print(
      json_object("url", file.url, "pid", file.pid),
      fmt::format("Helix is listening on {}\nThe owner's token is in {}\n{}{}", file.url,
                  (data / "server.json").string(), console,
                  node.is_paused() ? "\nIts runs and schedules are paused until `helix resume --all`" : ""));
}

int serve(const Invocation& invocation) {
  std::optional<Handover> handover = take_handover();
  const sigset_t stops = prepare_process();
  const fs::path data = invocation.data_folder();
  const bool on_demand = invocation.has("--on-demand");
  const bool announced = handover && handover->announced;
  Descriptor starting = handover    ? std::move(handover->starting)
                        : on_demand ? Descriptor()
                                    : lock_starting(data);
  if (!on_demand && !handover) {
    if (const auto other = running_server(data); other && other->on_demand) stop_server(data, *other, true);
  }

  // Neither is ever unwound: all that matters is in the journal, as after a crash.
  static auto& process = *new ProcessSurroundings;
  static node::Node& node =
      *node::Node::open(data, invocation.config_file(), config::current_environment(), process).release();
  if (on_demand && node.cluster() != nullptr)
    fail(ErrorKind::invalid_params,
         "a node of a cluster is started with `helix serve`, and this one is not running");
  const config::ServerConfig settings = node.settings().config()->server;
  const std::string listen =
      invocation.optional("--listen")
          .value_or(settings.listen.value_or(on_demand ? "127.0.0.1:0" : "127.0.0.1:7420"));
  auto listener = listen_for(
      node, {listen, settings.tls_certificate, settings.tls_key, handover ? handover->listening.get() : -1});
  handover.reset();
  const std::string public_url = settings.public_url.empty() ? listener->url() : settings.public_url;
  actors::set_log_level(node.settings().config()->telemetry.log_level);
  node::mask_log(node.secrets());
  actors::log_record(config::LogLevel::info, "server.started",
                     json_object("version", HELIX_VERSION, "url", public_url));
  wait_until_done([&](Done<> done) {
    node.start(public_url, invocation.has("--paused") && !announced, std::move(done));
  });
  listener->serve();

  int signal = -1;
  for (const Time deadline = now() + kLongestJoin; signal < 0 && !node.is_settled() && now() < deadline;)
    signal = wait_for_signal(stops, Millis(10));
  const bool announces = signal < 0;
  if (announces) {
    announce_server(invocation, node, listener->url(), announced);
    starting = Descriptor();
  }
  while (signal < 0 && !(on_demand && node.idle_for() > kIdleExitDelay)) {
    node.tick();
    signal = wait_for_signal(stops, std::chrono::seconds(1));
  }

  if (signal == SIGUSR1) {
    node.step_down();
    wait_until_done(node::flush_log, kLongestLogWait);
    std::this_thread::sleep_for(kLastAnswers);
    const Handover next{listener->socket(), announces ? lock_starting(data) : std::move(starting),
                        announced || announces};
    listener.reset();
    start_again(next);
  }
  fs::remove(data / "server.json");
  wait_until_done([](Done<> done) { node.wind_down(std::move(done)); }, kLongestStop);
  const auto closed =
      try_result([] { wait_until_done([](Done<> done) { node.close(std::move(done)); }, kLongestStop); });
  actors::log_record(config::LogLevel::info, "server.stopped", Json::empty_object());
  wait_until_done(node::flush_log, kLongestLogDrain);
  listener.reset();
  const std::optional<Error> fault = closed.ok() ? process.fault() : closed.error();
  if (fault) complain(fault->what());
  std::_Exit(!fault ? 0 : fault->kind() == ErrorKind::invalid_params ? kUsageError : 1);
}

int print_console_link(const Invocation& invocation) {
  if (invocation.has("--url"))
    fail(ErrorKind::invalid_params, "open that address in a browser, and sign in with your key");
  if (fs::exists(invocation.data_folder() / storage::kClusterKeyFile))
    fail(ErrorKind::authz_denied, "an executor cannot sign the owner in: run `helix console` on a replica");
  const auto server = running_server(invocation.data_folder());
  if (!server)
    fail(ErrorKind::lifecycle_conflict, "no server is running; `helix serve` starts one and prints the link");
  if (server->on_demand)
    complain("this server stops once it is idle and no console is in view; `helix serve` stays");
  invocation.print(json_object("link", sign_in_link(*server)), sign_in_link(*server));
  return 0;
}

int stop(const Invocation& invocation) {
  if (invocation.has("--url")) {
    invocation.print(Client(invocation).call("node.stop").json(), "The server is stopping.");
    return 0;
  }
  const auto server = running_server(invocation.data_folder());
  if (server) stop_server(invocation.data_folder(), *server, false);
  invocation.print(json_object("stopped", server.has_value()),
                   server ? "The server has stopped." : "No server is running.");
  return 0;
}

}  // namespace

void add_server_commands(Commands& commands) {
  commands.push_back(
      {"serve",
       "Serve AEP until stopped",
       {{"--listen", "HOST:PORT (default: 127.0.0.1:7420); port 0 picks one", Parameter::Kind::optional,
         "HOST:PORT"},
        {"--paused", "Take up no run or schedule until `helix resume --all`", Parameter::Kind::flag},
        {"--on-demand", "Exit once there is no work, timer or client", Parameter::Kind::flag}},
       serve,
       "helix serve --listen 127.0.0.1:0"});
  commands.push_back({"console",
                      "Print a link that signs the owner in to the web console, once",
                      {},
                      print_console_link,
                      "xdg-open \"$(helix console)\""});
  commands.push_back({"stop", "Stop the server; its runs go on when it next starts", {}, stop, "helix stop"});
}

}  // namespace helix::cli
