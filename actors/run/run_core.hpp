#pragma once

#include <deque>

#include "actors/run/machine.hpp"
#include "actors/tree/run_log.hpp"
#include "protocol/messages/review.hpp"
#include "protocol/messages/tree.hpp"

namespace helix::actors {

/// What a run's turn takes in. `reply` is empty if nobody waits for an answer.
struct RunInput {
  std::variant<RunCommand, TaskNews> message;
  Done<Json> reply;
};

/// Hands a run news of a task, from any thread, after a delay.
using SendTaskNews = std::function<void(TaskNews, Millis delay)>;

/// A run without its actor: commit order, tasks, waits, holds and the ending, around one `Machine`.
///
/// It works in turns. A turn takes the inputs that have arrived, lets the machine step until it must wait,
/// and commits all of that at once. Tasks start, and callers are answered, only when the commit is on disk.
/// A turn that needs the agent tree is finished inside the tree's owner, so that both streams change
/// atomically; the run's actor does not touch the core meanwhile.
class RunCore final : OpenTurn {
 public:
  /// Folds the run from the journal, which may take long. Throws if it cannot be read.
  RunCore(const std::string& run_id, const storage::Reader& durable, const Recorder& recorder,
          const Trees& trees, const Reviews& reviews, const MakeMachine& make_machine,
          SendTaskNews send_news);
  ~RunCore();

  // For the machine, tools and inputs.

  const RunLog& log() const { return log_; }
  const Run& record() const { return log_.record(); }
  const Definition& definition() const { return log_.definition(); }
  Transaction& transaction() { return *transaction_; }
  Time now() const { return transaction_->now(); }
  /// Whose share of the server the run's work counts against: `schedule`, or the `Principal::holder` of
  /// whoever started its top run.
  const std::string& holder();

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
  void start(std::function<Cancel(Done<T>)> work, Done<T> then) {
    start<T, Unit>(
        [work = std::move(work)](Done<T> done, const Report<Unit>&) { return work(std::move(done)); },
        std::move(then), {});
  }

  /// Tells the run, from any thread and after a delay, how a task is getting on.
  template <class Progress>
  using Report = std::function<void(Progress, Millis delay)>;

  /// The same, for work that reports. `hear` gets each report in a turn, unless the task has ended by then.
  template <class T, class Progress>
  void start(std::function<Cancel(Done<T>, Report<Progress>)> work, Done<T> then,
             std::function<void(Progress)> hear) {
    const auto begin = [this, work = std::move(work), id = task_count_ + 1]() -> Cancel {
      const Done<T> done = [send = send_news_, id](Result<T> outcome) {
        send({id, std::move(outcome), true}, {});
      };
      const auto report = [send = send_news_, id](Progress progress, Millis delay) {
        send({id, std::move(progress)}, delay);
      };
      auto begun = try_result([&] { return work(done, report); });
      if (begun.ok()) return std::move(begun.value());
      done(begun.error());
      return {};
    };
    add_task(
        {begin,
         [then = std::move(then)](std::any& outcome) { then(std::any_cast<Result<T>>(std::move(outcome))); },
         [hear = std::move(hear)](std::any& progress) {
           hear(std::any_cast<Progress>(std::move(progress)));
         }});
  }

  /// Marks the task that was started last as an irreversible call. A stopping node waits for its result.
  void mark_external();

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
  Hold decide_hold(const HoldAnswer& verdict, const std::optional<std::string>& by);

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

  /// See `StopStepping`.
  void stop_stepping(Done<Json> reply);
  bool has_external_call() const;

  /// For erasure: see `RunLog::rewrite`.
  void rewrite(Run record) { log_.rewrite(std::move(record)); }

  // For the shell.

  /// Runs one turn. `done` is called, on any thread, once it is on disk; then call `start_tasks`.
  void take_turn(std::vector<RunInput> inputs, Done<> done);
  /// Returns whether the run has more to do straight away.
  bool start_tasks();
  bool has_task(std::uint64_t id) const { return in_flight_.contains(id); }
  /// Whether the actor can go.
  bool is_idle() const;

 private:
  struct Task {
    std::function<Cancel()> begin;  ///< empty once it has begun
    std::function<void(std::any&)> then;
    std::function<void(std::any&)> hear;
    Cancel cancel;
    bool is_external = false;
  };

  void finish_in_tree() override;
  void take(RunInput& input);
  void append(Draft draft);
  void add_task(Task task);
  void drop_tasks();
  void write_off_reservations();
  void guarded(const std::function<void()>& work);
  void watch_clock();
  void advance(Tree* tree);
  bool can_step() const;
  void step();
  bool react();
  bool needs_tree() const;
  void commit();
  void interrupt(RunState state, std::string_view reason, const std::optional<Error>& error,
                 const Json& details);
  void finish(RunState state, std::string_view final_state, Json result);

  const storage::Reader& durable_;
  const Recorder& recorder_;
  const Trees& trees_;
  const Reviews& reviews_;
  const SendTaskNews send_news_;
  RunLog log_;
  std::unique_ptr<Machine> machine_;  ///< none for a run that had ended when it was loaded
  std::optional<Transaction> transaction_;
  Done<> turn_done_;
  std::deque<RunInput> inputs_;
  std::deque<std::function<void(Tree&)>> tree_work_;
  std::map<std::uint64_t, Task> in_flight_;  ///< those that have not begun too
  std::uint64_t task_count_ = 0;
  bool needs_next_turn_ = false;
  int idle_steps_ = 0;
  bool first_turn_ = true;
  bool clock_watched_ = false;  ///< in this turn
  bool stopping_ = false;
  std::vector<Done<Json>> awaiting_stop_;
  std::optional<std::string> holder_;
};

}  // namespace helix::actors
