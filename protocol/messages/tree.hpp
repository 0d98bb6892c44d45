#pragma once

/// All that the owner of an agent tree can be asked.

#include <variant>

#include "protocol/base/json.hpp"
#include "protocol/messages/address.hpp"

namespace helix::actors {

class Ledger;
/// TRANSITIONAL
struct OwnerClosure {
  std::function<Json(Ledger&)> work;
};

using TreeCommand = std::variant<OwnerClosure>;

/// Do this as the only writer of the stream, and answer once it is on disk. A refusal writes nothing.
template <class Command>
struct ToOwner {
  using Reply = Json;
  std::string stream;
  Command command;
};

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
using Trees = Address<ToOwner<TreeCommand>, FinishTurn>;

}  // namespace helix::actors
