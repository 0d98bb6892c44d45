#include "actors/mesh/mesh_actor.hpp"

#include <fcntl.h>

#include <caf/io/broker.hpp>
#include <caf/io/middleman.hpp>
#include <caf/io/network/default_multiplexer.hpp>

#include "actors/mesh/certificate.hpp"
#include "actors/mesh/channel.hpp"
#include "actors/system/log_record.hpp"
#include "actors/system/shell.hpp"
#include "protocol/base/address.hpp"
#include "protocol/base/ids.hpp"
#include "protocol/messages/links.hpp"

namespace helix::actors {
namespace {

using Handle = caf::io::connection_handle;

constexpr Millis kGreetingInterval{250};
constexpr int kMaxSilentIntervals = 12;
constexpr Millis kLongestConnect{1000};
constexpr std::size_t kBytesReadAtOnce = 64 << 10;
constexpr std::string_view kFailedHandshake =
    "the TLS handshake failed: it is restarting, or this is not its [cluster] port, or the two certificates "
    "are not from one `helix cluster certs` folder";

/// A *link* is the one connection that two nodes have agreed to use, and ends with it. Both may have dialled,
/// so the one whose name sorts last agrees to every connection, and the other to the first of those.
class CafMesh final : public Links {
 public:
  CafMesh(ActorSystem& system, Workers& workers, config::ClusterConfig config,
          std::function<Hello()> describe, Problems& problems)
      : workers_(workers),
        config_(std::move(config)),
        tls_(node_context(config_)),
        describe_(std::move(describe)),
        problems_(problems),
        actor_(
            system.caf().middleman().spawn_broker([this](caf::io::broker* self) { return behave(self); })) {
    system.add_fixed(actor_);
  }

  void open(std::function<void(const Hello&)> listed) override {
    listed_ = std::move(listed);
    const auto address = read_address(config_.listen);
    const auto socket = caf::io::network::new_tcp_acceptor_impl(address.port, address.host.c_str(), true);
    if (!socket) {
      fail(ErrorKind::invalid_params, "[cluster] cannot listen on {}: it is in use, or not this machine's",
           config_.listen);
    }
    caf::anon_send(actor_, OpenMesh{*socket});
  }

  void announce() override { caf::anon_send(actor_, GreetPeers{}); }

  Peer self() const override { return describe_(); }

  std::vector<Peer> peers() const override {
    const std::vector<Hello> hellos = greetings();
    return {hellos.begin(), hellos.end()};
  }

  std::vector<Hello> greetings() const override {
    const std::lock_guard lock(mutex_);
    std::vector<Hello> hellos;
    hellos.reserve(links_.size());
    for (const auto& [name, link] : links_) hellos.push_back(link.hello);
    return hellos;
  }

  void serve(std::string topic, Service service) override {
    services_[std::move(topic)] = std::move(service);
  }
  void watch(Watcher watcher) override { watchers_.push_back(std::move(watcher)); }

  void call(const std::string& node, std::string_view topic, std::string request,
            Done<std::string> reply) override {
    actors::ask(actor_, CallNode{node, std::string(topic), std::move(request)}, std::move(reply));
  }

 private:
  struct Connection {
    Handle handle;
    std::uint64_t number = 0;  ///< unlike the handle, it is never used again
    Channel channel;
    std::string dialled;  ///< the address, if this node called
    int silent_intervals = 0;
    bool has_heard = false;
    bool agrees = false;
    bool is_refused = false;
  };

  /// Who waits for an answer, by the number of the call.
  using Callers = std::map<std::uint64_t, caf::strong_actor_ptr>;

  struct Link {
    Hello hello;
    Connection* connection = nullptr;
    Callers waiting;
  };

  /// One of the addresses in `peers`.
  struct Listed {
    std::string name;  ///< of the node that last answered there
    bool is_busy = false;
    bool is_self = false;
  };

  caf::behavior behave(caf::io::broker* self) {
    self_ = self;
    return {
        [this](const caf::io::new_connection_msg& message) { take_up(message.handle, ""); },
        [this](const caf::io::new_data_msg& message) {
          receive(message.handle, {message.buf.data(), message.buf.size()});
        },
        [this](const caf::io::connection_closed_msg& message) { forget(message.handle, kFailedHandshake); },
        [](const caf::io::acceptor_closed_msg& /*message*/) {},
        [this](const OpenMesh& opened) {
          self_->add_doorman(opened.socket);
          tick();
        },
        [this](TendLinks) { tick(); },
        [this](GreetPeers) {
          for (auto& [handle, connection] : connections_) greet(connection);
        },
        [this](const DialEnded& dial) {
          if (dial.socket.ok()) return take_up(self_->add_scribe(dial.socket.value()), dial.address);
          end_dialling(dial.address, dial.socket.error().what());
        },
        [this](CallNode& call) { place_call(call); },
        [this](AnswerCall& answer) { pass_on(answer); },
    };
  }

  void tick() {
    std::vector<Handle> silent;
    for (auto& [handle, connection] : connections_)
      ++connection.silent_intervals > kMaxSilentIntervals ? silent.push_back(handle) : greet(connection);
    for (const Handle& handle : silent) hang_up(handle, "it does not answer");
    for (const std::string& address : config_.peers) dial_if_missing(address);
    self_->delayed_send(actor_, kGreetingInterval, TendLinks{});
  }

  void dial_if_missing(const std::string& address) {
    Listed& listed = listed_at_[address];
    if (links_.contains(listed.name)) return problems_.clear(address);
    if (listed.is_self || std::exchange(listed.is_busy, true)) return;
    const auto dial = [address] {
      const auto parts = read_address(address);
      const int socket =
          fcntl(clients::connect_within(kLongestConnect, parts.host, parts.port).get(), F_DUPFD_CLOEXEC, 0);
      if (socket < 0) fail(ErrorKind::internal, "this node has too many open files");
      return socket;
    };
    workers_.post([this, address, dial] { caf::anon_send(actor_, DialEnded{address, try_result(dial)}); });
  }

  void end_dialling(const std::string& address, std::string_view problem) {
    listed_at_[address].is_busy = false;
    if (!problem.empty()) problems_.note(address, fmt::format("cannot reach {}: {}", address, problem));
  }

  void take_up(Handle handle, const std::string& dialled) {
    self_->configure_read(handle, caf::io::receive_policy::at_most(kBytesReadAtOnce));
    Connection connection{handle, ++connection_count_, Channel(tls_, !dialled.empty()), dialled};
    flush(connections_.emplace(handle, std::move(connection)).first->second);
  }

  void send(Connection& connection, const Frame& frame) {
    connection.channel.send(frame);
    flush(connection);
  }

  void flush(Connection& connection) {
    const std::string bytes = connection.channel.take_output();
    if (bytes.empty()) return;
    self_->write(connection.handle, bytes.size(), bytes.data());
    self_->flush(connection.handle);
  }

  void hang_up(Handle handle, std::string_view problem = {}) {
    self_->halt(handle);  // or CAF would keep the socket until the other side closes it
    self_->close(handle);
    forget(handle, problem);
  }

  /// `problem` is shown if this node called, and was never greeted.
  void forget(Handle handle, std::string_view problem) {
    const auto gone = connections_.extract(handle);
    if (!gone) return;
    const Connection& connection = gone.mapped();
    if (!connection.dialled.empty()) end_dialling(connection.dialled, connection.has_heard ? "" : problem);
    unlink(connection);
  }

  Link* link_over(const Connection& connection) {
    const auto& other = connection.channel.other();
    const auto link = other ? links_.find(other->name) : links_.end();
    return link != links_.end() && link->second.connection == &connection ? &link->second : nullptr;
  }

  void unlink(const Connection& connection) {
    if (link_over(connection) == nullptr) return;
    std::unique_lock lock(mutex_);
    const Link link = std::move(links_.extract(connection.channel.other()->name).mapped());
    lock.unlock();
    log_record(config::LogLevel::warning, "cluster.unlinked", json_object("node", link.hello.name));
    for (const Watcher& watcher : watchers_) watcher(link.hello, false);
    for (const auto& [number, caller] : link.waiting) answer(caller, link_loss(link.hello.name));
  }

  void receive(Handle handle, std::string_view bytes) {
    const auto found = connections_.find(handle);
    if (found == connections_.end() || found->second.is_refused) return;
    Connection& connection = found->second;
    const bool was_open = connection.channel.other().has_value();
    auto frames = try_result([&] { return connection.channel.receive(bytes); });
    flush(connection);
    if (!frames.ok()) {
      if (frames.error().kind() == ErrorKind::authn_failed) return hang_up(handle, kFailedHandshake);
      problems_.note("refused " + connection.channel.other()->name, frames.error().what());
      return hang_up(handle);
    }
    if (!was_open) greet(connection);
    // A connection that does not soon become a link ends, whatever it sends.
    if (link_over(connection) != nullptr) connection.silent_intervals = 0;
    for (Frame& frame : frames.value()) {
      if (!connections_.contains(handle) || connection.is_refused) return;
      frame.kind == Frame::Kind::hello ? hear(connection, frame.bytes) : take(connection, std::move(frame));
    }
  }

  void greet(Connection& connection, const std::string& refusal = {}) {
    if (!connection.channel.other() || connection.is_refused) return;
    Hello hello = describe_();
    hello.process = process_;
    hello.agrees = connection.agrees;
    if (!refusal.empty()) hello.refusal = refusal;
    send(connection, {.bytes = to_json(hello).text()});
  }

  void hear(Connection& connection, const std::string& json) {
    const Certified& certified = connection.channel.other().value();
    const auto parsed = try_result([&] { return from_json<Hello>(JsonDoc::parse(json)); });
    if (!parsed.ok()) return hang_up(connection.handle, parsed.error().what());
    const Hello& hello = parsed.value();
    const Hello own = describe_();
    const bool is_first = !std::exchange(connection.has_heard, true);
    if (const auto why = false_claim(certified, hello)) return refuse(connection, *why);
    if (is_first && !connection.dialled.empty()) note_answer(connection.dialled, hello, own);
    if (hello.process == process_) return hang_up(connection.handle);
    if (!hello.refusal.empty()) {
      problems_.note("refused " + hello.name, hello.refusal);
      return hang_up(connection.handle);
    }
    const auto known = links_.find(hello.name);
    if (known != links_.end() && known->second.hello.process != hello.process) {
      return refuse(connection, fmt::format("{} is refused: {} has the certificate of {} too", hello.address,
                                            known->second.hello.address, hello.name));
    }
    if (const auto why = link_refusal(own, hello)) return refuse(connection, *why);
    if (link_over(connection) != nullptr || settle(connection, hello, own.name < hello.name))
      note_greeting(connection, hello);
  }

  void note_answer(const std::string& address, const Hello& hello, const Hello& own) {
    listed_at_[address] = {hello.name, true, hello.process == process_};
    problems_.clear(address);
    if (hello.name != own.name) listed_(hello);
  }

  /// Whether the connection is to be the link from now on.
  bool settle(Connection& connection, const Hello& hello, bool decides) {
    const auto known = links_.find(hello.name);
    if (decides && !hello.agrees) return false;
    if (decides && known != links_.end()) {
      hang_up(connection.handle);
      return false;
    }
    if (!std::exchange(connection.agrees, true)) greet(connection);
    // The other node has given the old link up, though this one has not heard.
    if (hello.agrees && known != links_.end()) hang_up(known->second.connection->handle);
    return hello.agrees;
  }

  void note_greeting(Connection& connection, const Hello& hello) {
    const std::string theirs = "at " + hello.name;
    hello.problem.empty() ? problems_.clear(theirs)
                          : problems_.note(theirs, hello.name + ": " + hello.problem);
    std::unique_lock lock(mutex_);
    Link& link = links_[hello.name];
    const bool is_new = std::exchange(link.connection, &connection) == nullptr;
    const Peer before = std::exchange(link.hello, hello);
    lock.unlock();
    if (is_new) {
      connection.silent_intervals = 0;
      problems_.clear("refused " + hello.name);
      log_record(config::LogLevel::info, "cluster.linked", json_object("node", hello.name));
    }
    if (!is_new && before == hello) return;
    for (const Watcher& watcher : watchers_) watcher(hello, true);
  }

  /// The other side hangs up once it has read why; or else its silence ends the connection.
  void refuse(Connection& connection, const std::string& why) {
    problems_.note("refused " + connection.channel.other()->name, why);
    greet(connection, why);
    connection.is_refused = true;
    unlink(connection);
  }

  void take(const Connection& connection, Frame frame) {
    Link* link = link_over(connection);
    if (link == nullptr) return;
    if (frame.kind != Frame::Kind::call) {
      if (const auto call = link->waiting.extract(frame.number)) {
        answer(call.mapped(), frame.code == 0 ? Result(std::move(frame.bytes))
                                              : Error(static_cast<ErrorKind>(frame.code), frame.bytes));
      }
      return;
    }
    const Hello& from = link->hello;
    const auto reply = replying(from.name, connection.number, frame.number);
    if (may_call(from.role, frame.topic))
      return dispatch(from.name, frame.topic, std::move(frame.bytes), reply);
    reply(make_error(ErrorKind::authz_denied, "{} is for replicas, and {} is an executor", frame.topic,
                     from.name));
  }

  void place_call(CallNode& call) {
    const caf::strong_actor_ptr& caller = self_->current_sender();
    if (const auto link = links_.find(call.node); link != links_.end()) {
      link->second.waiting[++calls_] = caller;
      return send(*link->second.connection,
                  {Frame::Kind::call, calls_, 0, std::move(call.topic), std::move(call.request)});
    }
    if (call.node != self().name) return answer(caller, link_loss(call.node));
    own_calls_[++calls_] = caller;
    dispatch(call.node, call.topic, std::move(call.request), replying(call.node, 0, calls_));
  }

  Done<std::string> replying(const std::string& caller, std::uint64_t connection, std::uint64_t call) {
    return [=, this](Result<std::string> outcome) {
      caf::anon_send(actor_, AnswerCall{caller, connection, call, std::move(outcome)});
    };
  }

  void pass_on(AnswerCall& given) {
    if (given.connection == 0) {
      if (const auto call = own_calls_.extract(given.call)) answer(call.mapped(), std::move(given.outcome));
      return;
    }
    const auto link = links_.find(given.caller);
    if (link == links_.end() || link->second.connection->number != given.connection) return;
    Result<std::string>& outcome = given.outcome;
    Frame frame{Frame::Kind::answer, given.call};
    frame.code = outcome.ok() ? 0 : static_cast<std::int32_t>(outcome.error().kind());
    frame.bytes = outcome.ok() ? std::move(outcome.value()) : std::string(outcome.error().what());
    send(*link->second.connection, frame);
  }

  /// The caller's callback runs here, and what another node sends must not end this actor.
  static void answer(const caf::strong_actor_ptr& caller, Result<std::string> outcome) {
    if (caller)
      try_result(
          [&] { caller->get()->eq_impl(caf::make_message_id(), nullptr, nullptr, std::move(outcome)); });
  }

  void dispatch(const std::string& from, const std::string& topic, std::string request,
                const Done<std::string>& reply) {
    const auto served = try_result([&] {
      const auto service = services_.find(topic);
      if (service == services_.end())
        fail(ErrorKind::method_not_found, "{} does not serve {}", self().name, topic);
      service->second(from, std::move(request), reply);
    });
    if (!served.ok()) reply(served.error());
  }

  Workers& workers_;
  const config::ClusterConfig config_;
  const TlsContext tls_;
  const std::function<Hello()> describe_;
  const std::string process_ = new_id("prc");
  Problems& problems_;
  std::map<std::string, Service> services_;
  std::vector<Watcher> watchers_;
  std::function<void(const Hello&)> listed_;

  mutable std::mutex mutex_;  ///< held by the actor to change `links_`, and by others to read it
  std::map<std::string, Link> links_;
  std::map<Handle, Connection> connections_;
  std::map<std::string, Listed> listed_at_;
  Callers own_calls_;
  std::uint64_t calls_ = 0;
  std::uint64_t connection_count_ = 0;
  caf::io::broker* self_ = nullptr;
  const caf::actor actor_;  ///< last, as it starts at once
};

}  // namespace

std::unique_ptr<Links> spawn_mesh(ActorSystem& system, Workers& workers, const config::ClusterConfig& config,
                                  std::function<Hello()> describe, Problems& problems) {
  return std::make_unique<CafMesh>(system, workers, config, std::move(describe), problems);
}

}  // namespace helix::actors
