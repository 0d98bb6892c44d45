#include "actors/placement/executor_host.hpp"

#include "actors/mesh/cluster.hpp"
#include "actors/mission/admission.hpp"
#include "config/settings.hpp"

namespace helix::actors {
namespace {

/// Its idle executor holds the workshop, with what `setup` installed, from one attempt to the next.
constexpr int kKeeperLane = 0;

/// Grants name a machine's own paths and variables, so the home goes by its own configuration.
Grants grants_here(const config::Settings& settings, const Site& site) {
  if (!site.away) return mission_grants(*settings.config(), site.root, site.inputs);
  return {.network = site.housed && site.housed->setup_has_network ? Network::setup : Network::never};
}

}  // namespace

ExecutorHost::ExecutorHost(Services& services, LocalCrew& crew, MirrorService& depot, WorkerPool& chores)
    : services_(services), crew_(crew), mirrors_(depot), chores_(chores) {
  depot.forget_lent("");
  Mesh& mesh = services.cluster->mesh();
  mesh.serve(std::string(Work::kTopic),
             [this](const std::string& from, const std::string& request, Done<std::string> reply) {
               start(from, from_json<Work>(JsonDoc::parse(request)), std::move(reply));
             });
  mesh.serve(std::string(Recall::kTopic),
             [this](const std::string& /*from*/, const std::string& request, const Done<std::string>& reply) {
               recall(from_json<Recall>(JsonDoc::parse(request)));
               reply(std::string());
             });
  mesh.watch([this](const Peer& peer, bool linked) { notice(peer, linked); });
}

void ExecutorHost::start(const std::string& from, Work work, Done<std::string> reply) {
  if (work.term < latest_term()) throw link_loss(from);
  const Seat& seat = work.seat;
  work.order.site.grants = grants_here(*services_.settings, work.order.site);
  if (visits_.emplace(seat.visit, Visit{from, work.term}).second) {
    crew_.send_within(seat.visit, kKeeperLane,
                      {work.order.site, std::string(ReadyJob::kName), to_json(ReadyJob{})},
                      [](const Result<Json>&) {});
  }
  crew_.send_within(seat.visit, seat.lane, work.order, [reply = std::move(reply)](const Result<Json>& done) {
    reply(try_result([&] { return done.value().text(); }));
  });
}

void ExecutorHost::recall(const Recall& recall) {
  const Seat& seat = recall.seat;
  switch (recall.scope) {
    case Recall::Scope::job:
      return crew_.halt(seat.visit, seat.lane);
    case Recall::Scope::seat:
      return crew_.dismiss(seat.visit, seat.lane);
    case Recall::Scope::visit:
      return free(seat.visit);
  }
}

void ExecutorHost::notice(const Peer& peer, bool linked) {
  terms_[peer.name] = linked ? peer.term : 0;
  for (const auto& [id, visit] : std::map(visits_)) {
    if (visit.term < latest_term() || (!linked && visit.leader == peer.name)) free(id);
  }
}

void ExecutorHost::free(const std::string& visit) {
  visits_.erase(visit);
  crew_.dismiss(visit);
  // What is left behind goes at the next start.
  chores_.post([&depot = mirrors_, visit] { try_result([&] { depot.forget_lent(visit); }); });
}

std::int64_t ExecutorHost::latest_term() const {
  std::int64_t latest = 0;
  for (const auto& [node, term] : terms_) latest = std::max(latest, term);
  return latest;
}

}  // namespace helix::actors
