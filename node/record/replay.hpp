#pragma once

#include "actors/agent/agent_state.hpp"
#include "actors/tree/run_log.hpp"
#include "node/vocabulary.hpp"

namespace helix::node {

/// Folds the events of an export as the server folded them, and does nothing that they tell of.
class Replay {
 public:
  /// What the fold of one run came to.
  struct Outcome {
    Run run;
    std::uint64_t events = 0;
    bool erased = false;
    std::vector<Hold> pending_holds;
    std::vector<ChatMessage> conversation;  ///< none for a mission or an erased run

    Json json() const;
  };

  /// Takes events in the export's order. Throws if they cannot be a run's.
  void apply(const std::string& run_id, const storage::SealedEvent& sealed);
  /// The exported run, then its descendants.
  std::vector<Outcome> finish() &&;

 private:
  struct Fold {
    RunLog log;
    AgentState agent;
    std::uint64_t events = 0;
    bool erased = false;
  };

  void close_fold();

  std::optional<Fold> fold_;
  std::vector<Outcome> outcomes_;
};

}  // namespace helix::node
