#pragma once

#include "actors/mission/crew.hpp"
#include "actors/placement/mirror_service.hpp"

namespace helix::actors {

/// One executor on one node. A visit is one mission's stay on a node, and ends with the link. Neither its id
/// nor a slot's lane is used twice, so an executor that has been given up never gets another job.
struct Seat {
  std::string node;
  std::string visit;
  int lane = 0;

  HELIX_FIELDS(visit, lane)
  bool operator==(const Seat&) const = default;
};

struct Work {
  static constexpr std::string_view kTopic = "mission.work";
  using Reply = Performed;
  Seat seat;
  std::int64_t term = 0;
  Order order;

  HELIX_FIELDS(seat, term, order)
};

/// Stops a seat's job, frees the seat, or frees all of its visit.
struct Recall {
  static constexpr std::string_view kTopic = "mission.recall";
  enum class Scope { job, seat, visit };
  Seat seat;
  Scope scope = Scope::job;

  HELIX_FIELDS(seat, scope)
};
constexpr auto enum_names(Recall::Scope) { return names("job", "seat", "visit"); }

/// A node's executors, as the leader sees them. When a leader is lost or replaced, its jobs are stopped and
/// their worktrees freed. All of it runs in the mesh's actor.
class ExecutorHost {
 public:
  ExecutorHost(Services& services, LocalCrew& crew, MirrorService& depot, WorkerPool& chores);

 private:
  struct Visit {
    std::string leader;
    std::int64_t term = 0;
  };

  void start(const std::string& from, Work work, Done<std::string> reply);
  void recall(const Recall& recall);
  void notice(const Peer& peer, bool linked);
  void free(const std::string& visit);
  std::int64_t latest_term() const;

  Services& services_;
  LocalCrew& crew_;
  MirrorService& mirrors_;
  WorkerPool& chores_;
  std::map<std::string, Visit> visits_;
  std::map<std::string, std::int64_t> terms_;  ///< of the linked nodes
};

}  // namespace helix::actors
