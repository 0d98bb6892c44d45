#include "actors/replica/purge.hpp"
#include "node/record/keeper.hpp"

namespace helix::node {
namespace {

auto as_json(const Done<Json>& done) {
  return [done]<class T>(const Result<T>& outcome) {
    if (!outcome.ok()) return done(outcome.error());
    if constexpr (std::same_as<T, Unit>) {
      done(Json{});
    } else {
      done(to_json(outcome.value()));
    }
  };
}

struct RequestRouter {
  const Runs& runs;
  const Trees& trees;
  const AccessOwner& access;
  const CatalogOwner& catalog;
  storage::Journal& journal;
  Workers& workers;
  Cluster* cluster;
  const Executors& executors;

  void operator()(KeeperRequest request, const Done<Json>& done) const {
    std::visit([&](auto& each) { run(std::move(each), done); }, request);
  }

  void run(ToRun message, const Done<Json>& done) const { runs.send(std::move(message), done); }
  void run(ToTree message, const Done<Json>& done) const { trees.send(std::move(message), done); }
  void run(ToAccess message, const Done<Json>& done) const { access.send(std::move(message), done); }
  void run(ToCatalog message, const Done<Json>& done) const { catalog.send(std::move(message), done); }
  static void run(Millis /*wait*/, const Done<Json>& /*done*/) {
    invariant(false, "the keeper itself waits");
  }

  void run(NoteBackup note, const Done<Json>& done) const {
    if (cluster == nullptr) return catalog.send(ToCatalog{std::move(note)}, done);
    const auto leader = cluster->leader();
    if (!leader)
      return done(
          make_error(ErrorKind::no_quorum, "a backup must be noted by the leader, and there is none"));
    cluster->mesh().call(*leader, note.type(), to_json(note.backup).text(), as_json(done));
  }

  void run(PurgeFiles /*request*/, const Done<Json>& done) const {
    purge_everywhere(cluster, journal, workers, as_json(done));
  }

  /// The rest are the executors'.
  template <class Message>
  void run(Message message, const Done<Json>& done) const {
    executors.send(std::move(message), as_json(done));
  }
};

}  // namespace

void serve_backup_notes(Mesh& mesh, const CatalogOwner& catalog) {
  for (const bool abandoned : {false, true}) {
    const auto note = [&, abandoned](const std::string&, const std::string& json,
                                     const Done<std::string>& reply) {
      NoteBackup asked{from_json<Backup>(JsonDoc::parse(json)), abandoned};
      if (mesh.self().term == 0) fail(ErrorKind::no_quorum, "the leader has changed");
      catalog.send(ToCatalog{std::move(asked)}, [reply](const Result<Json>& noted) {
        reply(try_result([&] { return noted.value().text(); }));
      });
    };
    mesh.serve(std::string(NoteBackup{.abandoned = abandoned}.type()), note);
  }
}

RouteRequest request_router(const Runs& runs, const Trees& trees, const AccessOwner& access,
                            const CatalogOwner& catalog, storage::Journal& journal, Workers& workers,
                            Cluster* cluster, const Executors& executors) {
  return RequestRouter{runs, trees, access, catalog, journal, workers, cluster, executors};
}

}  // namespace helix::node
