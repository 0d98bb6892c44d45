#pragma once

#include "actors/run/directory_actor.hpp"
#include "actors/system/shell.hpp"

namespace helix::actors {

/// From a run to the directory: I am idle after so many messages of yours. End me, unless more are on their
/// way.
struct RetireRun {
  std::string run_id;
  std::uint64_t delivered = 0;
};

/// The shell around one `RunCore`. It folds the run at its first message, and asks the directory to retire it
/// whenever it is idle.
class RunActor final : public Shell {
 public:
  /// From a task: this is news once the delay has passed, unless the task has ended by then.
  struct DelayedNews {
    TaskNews news;
    Millis delay;
  };

  /// From the journal: your turn is on disk, or has failed.
  struct Committed {
    Result<> outcome;
  };

  RunActor(caf::actor_config& config, std::string run_id, caf::actor directory, storage::Journal* journal,
           Workers* readers, const FoldRun* fold)
      : Shell(config, "a run"),
        run_id_(std::move(run_id)),
        directory_(std::move(directory)),
        journal_(*journal),
        readers_(*readers),
        fold_(*fold) {}

  caf::behavior make_behavior() override { return handling<ToRun, TaskNews, DelayedNews, Committed>(this); }
  /// The core holds a handle to this actor, so the two would keep each other alive.
  void on_exit() override { core_.reset(); }

  void handle(ToRun& asked, Done<Json> reply);
  void handle(TaskNews& news);
  void handle(DelayedNews& delayed);
  void handle(const Committed& committed);

 private:
  void set_timer();
  void release_delayed_news();
  void proceed();
  bool has_rested();
  void fold();
  void adopt(Result<std::shared_ptr<RunCore>> folded);
  void take_turn();

  const std::string run_id_;
  const caf::actor directory_;
  storage::Journal& journal_;
  Workers& readers_;
  const FoldRun& fold_;
  std::shared_ptr<RunCore> core_;
  std::vector<RunInput> inbox_;
  /// By when each is due. One timer serves them all, as a timer for each would cost a quick run 6% of its
  /// time.
  std::multimap<caf::actor_clock::time_point, TaskNews> delayed_;
  bool has_timer_ = false;
  std::uint64_t delivered_ = 0;
  std::optional<caf::actor_clock::time_point> rests_until_;
  bool busy_ = false;  ///< the core is being folded or committed, and is not ours to touch
};

}  // namespace helix::actors
