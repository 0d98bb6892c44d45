#pragma once

/// The one table of methods. Each file of handlers ends with its rows, which bind them to what they use.

#include "actors/mesh/cluster.hpp"
#include "actors/tree/runs.hpp"
#include "node/api/call.hpp"
#include "protocol/base/workers.hpp"
#include "protocol/messages/access.hpp"
#include "protocol/messages/catalog.hpp"
#include "protocol/messages/executors.hpp"
#include "protocol/messages/keeper.hpp"
#include "protocol/messages/review.hpp"

namespace helix::node {

class Metrics;
struct Upkeep;

/// AEP lets a client send parameters of its own. Helix's additions take none.
enum class Extras { refused, allowed };

enum class Pace {
  reads,          ///< the handler takes as long as the rows that it reads
  only_forwards,  ///< it reads nothing and only hands the call to an actor, so it needs no worker
  may_block       ///< it can take long for another reason
};

struct MethodRow : Method {
  std::function<void(const Call&)> handler;
  /// The names of its parameters, separated by spaces. None where its handler checks them itself.
  std::optional<std::string_view> takes;
  Extras extras = Extras::refused;
  std::string_view read_scope;  ///< of the stored record that it answers with, if its own scope is another
  Pace pace = Pace::reads;
};

using MethodRows = std::vector<MethodRow>;

/// Binds a handler to what it takes after the call. What it takes by reference must outlast the table.
template <class... Parts>
auto given(void (*handler)(const Call&, Parts...), std::type_identity_t<Parts>... parts) {
  return [handler, bound = std::tuple<Parts...>(parts...)](const Call& call) {
    std::apply([&](auto&... each) { handler(call, each...); }, bound);
  };
}

/// It is filled before the first call, and then any thread may use it.
class MethodTable {
 public:
  explicit MethodTable(const storage::Secrets& secrets) : secrets_(secrets) {}

  void add(MethodRows rows);
  /// Null for an unknown name.
  const MethodRow* find(std::string_view name) const;

  /// Calls a method's handler. This is the one place where, for every method:
  /// - a parameter that the method would drop is refused;
  /// - credentials are masked in the parameters, before anything can store them, and in the answer;
  /// - a record that a write answers with is cut to its id and state, unless the caller may read it.
  void handle(const MethodRow& method, const Call& call) const;

 private:
  struct Entry : MethodRow {
    std::vector<std::string_view> parameters;
  };

  bool is_meaningful(std::string_view name) const;
  void refuse_dropped(const Entry& method, JsonView params) const;

  const storage::Secrets& secrets_;
  std::map<std::string_view, Entry> methods_;
};

/// Whether each word of a list's `query` is in the text, whatever the case of its ASCII letters.
bool has_words(std::string_view text, std::string_view query);

// `cluster` is null without a `[cluster]` table.
MethodRows agent_methods(const config::Settings& settings, const storage::Secrets& secrets, IdSource& ids,
                         const Trees& trees, const Runs& runs);
MethodRows run_methods(const config::Settings& settings, Cluster* cluster, IdSource& ids, const Trees& trees,
                       const Runs& runs, const Reviews& reviews);
MethodRows tree_methods(storage::Journal& journal, MemoryIndex& memory_index, const Trees& trees);
MethodRows overview_methods(const config::Settings& settings, const Toolbox& toolbox);
MethodRows analytics_methods();
MethodRows dossier_methods();
MethodRows subject_methods(IdSource& ids, const CatalogOwner& catalog, const Keeper& keeper);
MethodRows provider_methods(const config::Settings& settings, Models& models, const CatalogOwner& catalog);
MethodRows access_methods(const config::Settings& settings, const AccessOwner& access);
MethodRows oauth_methods(const storage::DataFolder& keys, const AccessOwner& access);
MethodRows node_methods(const config::Settings& settings, storage::Journal& journal, Cluster* cluster,
                        Workers& readers, const Metrics& metrics, const Upkeep& upkeep,
                        const CatalogOwner& catalog, const Keeper& keeper, const Executors& executors,
                        const std::function<void()>& quit);
MethodRows mission_methods(IdSource& ids, const Executors& executors);

// Who may start a mission, and with what.

/// Checks the `run.create` of a mission, and gives `done` the request with its goal, budget and home filled
/// in. Bad inputs are `invalid_params`, and what only the owner may ask is `authz_denied`, thrown or given to
/// `done`. It runs `git`.
void admit_mission(const Call& call, const config::Settings& settings, Cluster* cluster, RunRequest request,
                   const Done<RunRequest>& done);

/// Throws `authz_denied` if the run is part of a mission that the caller could not have started as it is.
void admit_steering(const Call& call, const config::Settings& settings, Cluster* cluster, const Run& run);

}  // namespace helix::node
