#pragma once

/// All that the owner of an agent tree can be asked.

#include <set>
#include <variant>

#include "protocol/access.hpp"
#include "protocol/agent.hpp"
#include "protocol/catalog.hpp"
#include "protocol/messages/address.hpp"
#include "protocol/run.hpp"

namespace helix::actors {

/// The credentials of an agent's attached MCP servers, by the servers' names.
using ServerCredentials = std::map<std::string, ServerAuth>;

/// Add your root agent. This and the next two answer with the agent.
struct AddAgent {
  Definition definition;
  ServerCredentials credentials;
  std::vector<std::string> subject_ids;
  TopKey maker;
};

/// Who changes an agent.
struct AgentEditor {
  /// A configured MCP server that is open to the agent's maker, and not to its editor.
  struct ClosedServer {
    std::string name;
    std::string masked_url;
    bool is_in_toolset = false;
  };

  std::string name;
  TopKey key;
  std::vector<ClosedServer> closed_servers;
};

/// Change what `patch`, the parameters of `agent.update`, names. Its servers and runner are given resolved.
struct UpdateAgent {
  std::string agent_id;
  JsonDoc patch;
  AgentEditor editor;
  std::vector<AttachedServer> servers;
  ServerCredentials credentials;
  std::optional<Runner> runner;
};

/// Set an agent `cancelled` or `archived`, and cancel its runs.
struct RetireAgent {
  std::string agent_id;
  Lifecycle state = Lifecycle::archived;
};

/// Create, update or archive your root agent, so that it is as the configuration has it now. While its
/// definition is as before it is left alone, so that it keeps an edit of its own prompt.
struct ConfigureAgent {};

/// Start a run if a time of your root agent's schedule has come. Of the times missed while the server was
/// down, make up the latest. Skip one that comes while the schedule's last run is live. Record each skip.
struct FollowSchedule {};

/// The parameters of `run.create`.
struct RunRequest {
  std::string agent_id;
  std::string goal;
  Json inputs = Json::empty_object();
  std::vector<std::string> subject_ids;
  std::optional<std::string> idempotency_key;
  std::optional<double> budget_usd;  ///< may lower the agent's budget, never raise it
  /// The caller's own words, where the server has added to them. A repeat is compared with these.
  std::optional<std::string> as_asked;

  HELIX_FIELDS(REQUIRED(agent_id, goal), inputs, subject_ids, idempotency_key, budget_usd)
  void validate() const;
};

/// Start a top run, and answer with it, or with the one that the same idempotency key started.
struct StartRun {
  RunRequest request;
  std::string by;
};

/// Add a record to your memory, or replace the one with this namespace and key.
struct MemoryWrite {
  std::string space;
  std::string key;
  Json value;
  std::optional<std::string> subject_id;
  std::optional<int> ttl_seconds;

  HELIX_FIELDS(RENAMED("namespace", space, kRequired), REQUIRED(key, value), subject_id, ttl_seconds)
  void validate() const;
};

/// Delete the records of your memory that match all that is given.
struct MemoryFilter {
  std::optional<std::string> id;
  std::optional<std::string> space;
  std::optional<std::string> key;
  std::optional<std::string> subject_id;

  HELIX_FIELDS(id, RENAMED("namespace", space), key, subject_id)
};

/// Delete those of these records that have expired.
struct SweepMemory {
  std::vector<std::string> ids;
};

/// Put this in an agent's inbox.
struct NewMessage {
  std::string from;
  std::string to_agent_id;
  std::optional<std::string> run_id;  ///< for one live run of that agent alone
  Json body;
  std::vector<std::string> subject_ids;  ///< the recipient's when empty
};

/// Remove an artifact and its bytes.
struct DeleteArtifact {
  std::string artifact_id;
};

/// Erase the subject's records, these further ones, and every version of them in your stream.
struct EraseRecords {
  Erasure erasure;
  std::set<std::string> also;
};

/// Remove a top run and its descendants, which have all ended, with their events, holds and artifacts; or
/// none of them, if a legal hold covers any. The answer is a `Removed`.
struct RemoveRuns {
  struct Ended {
    Run run;
    std::uint64_t events = 0;
    std::string head_sha256;
    std::vector<std::string> event_keys;
  };

  std::vector<Ended> family;
  std::vector<std::string> misplaced_holds;  ///< see `LegalHolds`
  bool dry_run = false;
};

/// What retention removed, or would remove.
struct Removed {
  std::size_t runs = 0;
  std::uint64_t events = 0;
  std::size_t holds = 0;
  std::size_t artifacts = 0;
  std::size_t sessions = 0;
  std::vector<std::string> missions;  ///< their commits lie in mirrors, which are the caller's to clear
  std::size_t kept_for_legal_hold = 0;

  HELIX_FIELDS(runs, events, holds, artifacts, sessions, missions, kept_for_legal_hold)
};

using TreeCommand =
    std::variant<AddAgent, UpdateAgent, RetireAgent, ConfigureAgent, FollowSchedule, StartRun, MemoryWrite,
                 MemoryFilter, SweepMemory, NewMessage, DeleteArtifact, EraseRecords, RemoveRuns>;

/// Do this as the only writer of the stream, and answer once it is on disk. A refusal writes nothing.
template <class Command>
struct ToOwner {
  using Reply = Json;
  std::string stream;
  Command command;
};

using ToTree = ToOwner<TreeCommand>;

/// A run's turn that has begun, and needs the run's tree.
class OpenTurn {
 public:
  /// Does the rest of the turn, and commits it with what it changed in the tree.
  virtual void finish_in_tree() = 0;

 protected:
  ~OpenTurn() = default;
};

/// Finish this turn. The run lends it, and does not touch it until it hears of the commit.
struct FinishTurn {
  std::string stream;
  OpenTurn* turn = nullptr;
};

/// The owners of the agent trees. A tree's stream is named by its root agent's id.
using Trees = Address<ToTree, FinishTurn>;

}  // namespace helix::actors
