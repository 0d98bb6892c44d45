#pragma once

#include "config/settings.hpp"
#include "protocol/base/clock.hpp"
#include "protocol/messages/run.hpp"
#include "storage/data_folder.hpp"
#include "storage/journal.hpp"
#include "storage/schema.hpp"

namespace helix::actors {

class Transaction;

/// Hears of each event that a run appends, and of `run` as the event left it. Any thread may call.
class RunObserver {
 public:
  virtual void observe(Transaction& transaction, const Run& run, const Event& event,
                       const Json& envelope) = 0;

 protected:
  ~RunObserver() = default;
};

/// Begins the transactions of all who write to the journal. Any thread may call.
class Recorder {
 public:
  Recorder(storage::Journal& journal, const storage::DataFolder& keys, const storage::Secrets& secrets,
           const config::Settings& settings, const WallClock& clock, IdSource& ids, const Runs& runs,
           RunObserver& observer)
      : journal_(journal),
        keys_(keys),
        secrets_(secrets),
        settings_(settings),
        clock_(clock),
        ids_(ids),
        runs_(runs),
        observer_(observer) {}

  Transaction begin() const;
  Time now() const { return clock_.now(); }
  /// The end of a stream, counting what is not yet on disk.
  storage::Head head(std::string_view stream) const { return journal_.head(stream); }

 private:
  friend class Transaction;

  storage::Journal& journal_;
  const storage::DataFolder& keys_;
  const storage::Secrets& secrets_;
  const config::Settings& settings_;
  const WallClock& clock_;
  IdSource& ids_;
  const Runs& runs_;
  RunObserver& observer_;
};

/// One commit in the making. A decision reads its time, ids and settings here, and leaves here what is to
/// follow the commit, so that nothing is seen or done before it is on disk.
class Transaction {
 public:
  explicit Transaction(const Recorder& recorder)
      : recorder_(&recorder), batch_(recorder.journal_.latest()), now_(recorder.clock_.now()) {}

  storage::Batch& batch() { return batch_; }
  Time now() const { return now_; }
  std::string new_id(std::string_view prefix) const { return recorder_->ids_.next(prefix); }
  std::shared_ptr<const config::Config> config() const { return recorder_->settings_.config(); }
  /// What must be masked in all that is written.
  const storage::Secrets& secrets() const { return recorder_->secrets_; }
  /// What signs statements, and seals credentials.
  const storage::DataFolder& keys() const { return recorder_->keys_; }

  storage::Head head(std::string_view stream) const { return recorder_->head(stream); }
  /// A new id that names a stream.
  std::string new_stream(std::string_view prefix) const;
  void observe(const Run& run, const Event& event, const Json& envelope) {
    recorder_->observer_.observe(*this, run, event, envelope);
  }

  /// `then` runs on the writer's thread, once the commit is on disk or has failed.
  void after(Done<> then) { after_.push_back(std::move(then)); }
  /// The same, for work that only a successful commit calls for.
  void on_durable(std::function<void()> work);
  /// Sends a message once the commit is on disk.
  template <class... Messages>
  void send(const Address<Messages...>& address, auto message) {
    on_durable([&address, message = std::move(message)]() mutable { address.send(std::move(message)); });
  }
  void tell_run(std::string run_id, RunCommand command);
  void expect_due(Time at);
  /// Gives `reply` this answer once the commit is on disk, or else the commit's error.
  void answer(Done<Json> reply, Result<Json> answer);

  bool empty() const { return batch_.empty() && after_.empty(); }
  void commit() &&;
  /// Writes nothing, and tells all who wait.
  void abandon(const Error& error) &&;

 private:
  const Recorder* recorder_;
  storage::Batch batch_;
  Time now_;
  std::vector<Done<>> after_;
};

inline Transaction Recorder::begin() const { return Transaction(*this); }

}  // namespace helix::actors
