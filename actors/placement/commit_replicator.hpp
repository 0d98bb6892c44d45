#pragma once

#include <condition_variable>
#include <set>
#include <thread>

#include "actors/placement/mirror_service.hpp"
#include "actors/services.hpp"

namespace helix::actors {

/// The leader's care for commits: what the journal names is on a majority of the replicas, and in time on
/// all. Every method blocks, and any thread may call it.
class CommitReplicator {
 public:
  /// Waits a moment before something is tried again, and is told why. It throws to give up.
  using Pause = std::function<void(const std::string& reason)>;

  /// From then on, whenever this node leads, it brings each replica that links up to date.
  CommitReplicator(Services& services, MirrorService& depot);

  /// Fetches those of the commits that this node lacks, from whichever node has them. Throws `not_found` if
  /// every replica has been asked in vain.
  void obtain(const std::string& mirror, const workspace::ObjectIds& commits, const Pause& pause);
  /// Brings a ref up to the last move of it that an earlier leader may have acknowledged.
  void recover(const std::string& mirror, const std::string& name, const Pause& pause);
  /// Moves the shipment's refs, whose commits this node has, and returns once a majority has them too.
  void secure(Shipment shipment, const Pause& pause);

  /// See `Crew`.
  void gather();
  void sweep();
  std::vector<std::string> erase(const std::vector<std::string>& missions);

 private:
  using Answers = std::map<std::string, std::string>;
  /// Asks the other replicas, and gives the answers of enough of them to make a majority with this node. With
  /// `hears_all`, it waits for every one that is linked.
  Answers ask_majority(std::string_view topic, const Json& request, bool hears_all, const Pause& pause);
  std::vector<std::string> linked_replicas() const;
  bool is_on_record(const workspace::StampedRef& ref) const;

  void mark_behind(const std::string& replica);
  void tend(const std::stop_token& stop);
  void erase_on(const std::string& node, const std::vector<std::string>& missions);
  /// Tells the nodes that may have missed an erasure. False if one that is still linked has failed.
  bool repeat_erasures();
  void exchange_with(const std::string& replica);
  /// Copies refs of missions on record, and their commits, from one node to the other. One of them is this.
  /// False if there was nothing to copy.
  bool copy_refs(const std::string& from, const std::string& to);

  Services& services_;
  Mesh& mesh_;
  MirrorService& mirrors_;
  const std::string self_;
  mutable std::mutex mutex_;
  std::set<std::string> linked_;
  std::set<std::string> behind_;    ///< linked replicas that may lack something, or have what this node lacks
  std::set<std::string> unerased_;  ///< linked nodes of any role that may have missed an erasure
  std::jthread tender_;
};

}  // namespace helix::actors
