#pragma once

#include "actors/tree/ledger.hpp"
#include "node/vocabulary.hpp"
#include "protocol/base/workers.hpp"
#include "protocol/messages/access.hpp"
#include "protocol/messages/catalog.hpp"
#include "protocol/messages/keeper.hpp"
#include "protocol/messages/review.hpp"

namespace helix::node {

/// The node's chores, at its start and from time to time. It keeps nothing, and waits for no actor. Any
/// thread may call.
struct Upkeep {
  config::Settings& settings;
  const storage::Journal& journal;
  Models& models;
  const Runs& runs;
  const Trees& trees;
  const Reviews& reviews;
  const AccessOwner& access;
  const CatalogOwner& catalog;
  const Keeper& keeper;
  Workers& workers;

  /// Takes up every hold, run and erasure where the journal left it, and puts the settings in force. Runs are
  /// first told to pause if that is asked for, or if the journal may have been wound back.
  void take_up_work(const std::string& public_url, bool paused, Done<> done) const;

  /// Reloads the configuration if a file has changed, and logs what is wrong with it. `done` hears once the
  /// configuration on disk is in force.
  void reload_settings(Done<> done) const;

  /// Sends `FollowSchedule` to each agent that has a schedule.
  void follow_schedules() const;

  /// Deletes the codes and tokens that have expired, and some of the memory records.
  void sweep(Time now) const;

  /// Whether a run is running or a chore is under way. With timers, also whether a run or a hold has one, or
  /// an agent has a schedule.
  enum class Timers { ignored, counted };
  void find_work(Timers timers, Done<bool> done) const;

 private:
  void recover(const std::string& public_url, const Done<>& done) const;
  void sync_agents(Done<> done) const;
  bool has_stored_work(Timers timers) const;
};

}  // namespace helix::node
