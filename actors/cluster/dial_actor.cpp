#include "actors/cluster/dial_actor.hpp"

#include <caf/actor_system.hpp>
#include <caf/io/basp_broker.hpp>
#include <caf/io/middleman.hpp>
#include <caf/openssl/middleman_actor.hpp>
#include <caf/scoped_actor.hpp>

#include "clients/etcd/socket.hpp"
#include "protocol/base/error.hpp"

namespace helix::actors {
namespace {

constexpr auto kLongestConnect = std::chrono::seconds(1);
constexpr auto kLongestHandshake = std::chrono::seconds(2);

}  // namespace

MeshActor dial(caf::actor_system& system, const Address& address) {
  // CAF would wait for minutes on a host that drops packets, and would not say why it failed.
  clients::connect_within(kLongestConnect, address.host, address.port);
  // One for each try: the system's own serves one caller at a time, and remembers connections that are gone.
  const auto middleman = caf::openssl::make_middleman_actor(
      system, system.middleman().named_broker<caf::io::basp_broker>(caf::atom("BASP")));
  const caf::scoped_actor self(system);
  Result<MeshActor> reached = Error(Code::internal, "it is not a node of a cluster");
  self->request(middleman, kLongestHandshake, caf::connect_atom::value, address.host, address.port)
      .receive(
          [&](const caf::node_id&, const caf::strong_actor_ptr& actor, const std::set<std::string>&) {
            if (actor) reached = caf::actor_cast<MeshActor>(actor);
          },
          [&](const caf::error& error) {
            reached =
                Error(Code::internal,
                      error == caf::sec::request_timeout
                          ? "it does not answer"
                          : "the TLS handshake failed: it is restarting, or this is not its [cluster] port, "
                            "or the two certificates are not from one `helix cluster certs` folder");
          });
  self->send_exit(middleman, caf::exit_reason::user_shutdown);
  return reached.value();
}

}  // namespace helix::actors
