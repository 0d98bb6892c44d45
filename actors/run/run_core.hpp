#pragma once

#include <deque>

#include "actors/run/machine.hpp"
#include "actors/run/run_log.hpp"

namespace helix::actors {

/// A run without its actor: commit order, tasks, waits, holds and the ending, around one `Machine`.
///
/// It works in turns. A turn takes the inputs that have arrived, lets the machine step until it must wait,
/// and commits all of that at once. Tasks start, and callers are answered, only when the commit is on disk.
/// A turn that needs the agent tree is finished inside the tree's owner, so that both streams change
/// atomically; the run's actor does not touch the core meanwhile.
class RunCore {
 public:
  /// Hands the run an input, from any thread.
  using Post = std::function<void(RunInput)>;

  /// Folds the run from the journal, which may take long. Throws if it cannot be read.
  RunCore(Services& services, const std::string& run_id, Post post);
  ~RunCore();

  // For the machine, tools and inputs.

  Services& services() const { return services_; }
  const RunLog& log() const { return log_; }
  const Run& record() const { return log_.record(); }
  const Definition& definition() const { return log_.definition(); }
  Transaction& transaction() { return *transaction_; }
  Time now() const { return transaction_->now(); }
  /// For progress from a task, which must allow for its arriving after the task or the run has ended.
  const Post& poster() const { return post_; }

  /// Journals an event, and applies it to the log and the machine before returning.
  template <Payload T>
  void emit(const T& payload) {
    append(draft_of(payload));
  }

  /// Runs `work` later in this turn, with the tree. The machine does not step before it has run.
  void with_tree(std::function<void(Tree&)> work) { tree_work_.push_back(std::move(work)); }

  /// Starts `work` once this turn is on disk. `then` gets its outcome in a later turn, unless the run has
  /// ended by then, in which case the work is cancelled. `work` must not block; if it throws, that is its
  /// outcome.
  template <class T>
  void start(std::function<Cancel(Done<T>)> work, std::function<void(Result<T>)> then) {
    start_task([work = std::move(work), then = std::move(then)](Finish finish) mutable -> Cancel {
      const Done<T> done = [finish = std::move(finish), then = std::move(then)](Result<T> outcome) {
        finish([then, outcome = std::move(outcome)]() mutable { then(std::move(outcome)); });
      };
      auto begun = attempt([&] { return work(done); });
      if (begun.ok()) return std::move(begun.value());
      done(begun.error());
      return {};
    });
  }

  /// The machine takes its next step in the turn after this one, so that what was emitted is on disk first.
  void next_turn() { needs_next_turn_ = true; }

  /// Sleeps, and gives up the actor. `run.woken` tells the machine why it steps again: the time has come, the
  /// hold is decided, a child has ended, or a message or a person has come.
  void wait(Wait on, std::optional<Time> until = {}, std::optional<std::string> hold_id = {});
  /// Ends a sleep, or a wait for subagents.
  void wake(std::string by);

  /// Puts a call before its reviewer, and returns the hold's id. `hold.decided` brings the answer.
  std::string queue_hold(HoldQueued hold);
  /// Throws `lifecycle_conflict` unless the hold is pending. `by` is absent when it expires.
  Hold decide_hold(const Verdict& verdict, const std::optional<std::string>& by);

  /// Tells the run that the journal may have lost its latest events. An external call that waits for a
  /// reviewer is put to them anew, as one that may have been made.
  void rewind(std::string cause);

  /// Notes that the run has seen data of these subjects.
  void touch(const std::vector<std::string>& subject_ids);

  /// The machine's own ending.
  void end(RunState state, Json result);
  /// Endings that interrupt the machine. They do nothing to a run that has ended.
  void cancel(std::string_view reason);
  void abort(const Error& error, Json details = Json::empty_object());

  /// Runs `work` now, and gives `reply` its value, or its error, when the turn is on disk.
  void answer(Done<Json> reply, const std::function<Json()>& work);
  /// For erasure: see `RunLog::rewrite`.
  void rewrite(Run record) { log_.rewrite(std::move(record)); }

  // For the shell.

  /// Runs one turn. `done` is called, on any thread, once it is on disk; then call `start_tasks`.
  void take_turn(std::vector<RunInput> inputs, Done<> done);
  /// Returns whether the run has more to do straight away.
  bool start_tasks();
  /// Whether the actor can go.
  bool is_idle() const;

 private:
  /// Ends a task, with what the run should then do.
  using Finish = std::function<void(std::function<void()>)>;
  using Task = std::function<Cancel(Finish)>;

  void append(Draft draft);
  void start_task(Task task);
  void drop_tasks();
  void write_off_reservations();
  void guarded(const std::function<void()>& work);
  void watch_clock();
  void advance(Tree* tree);
  bool can_step() const;
  void step();
  bool react();
  bool needs_tree() const;
  void commit(Done<> done);
  void interrupt(RunState state, std::string_view reason, const std::optional<Error>& error,
                 const Json& details);
  void finish(RunState state, std::string_view final_state, Json result);

  Services& services_;
  Post post_;
  RunLog log_;
  std::unique_ptr<Machine> machine_;  ///< none for a run that had ended when it was loaded
  std::optional<Transaction> transaction_;
  std::deque<RunInput> inputs_;
  std::deque<std::function<void(Tree&)>> tree_work_;
  std::vector<std::pair<std::uint64_t, Task>> unstarted_;
  std::map<std::uint64_t, Cancel> in_flight_;  ///< the unstarted too
  std::uint64_t task_count_ = 0;
  bool needs_next_turn_ = false;
  int idle_steps_ = 0;
  bool first_turn_ = true;
};

}  // namespace helix::actors
