#pragma once

#include "actors/services.hpp"
#include "storage/schema.hpp"

namespace helix::actors {

/// One commit in the making, and what is to follow it.
class Transaction {
 public:
  explicit Transaction(Services& services);

  Services& services() const { return *services_; }
  storage::Batch& batch() { return batch_; }
  Time now() const { return now_; }

  /// `then` runs on the writer's thread, once the commit is on disk or has failed.
  void after(Done<> then) { after_.push_back(std::move(then)); }
  /// The same, for work that only a successful commit calls for.
  void on_durable(std::function<void()> work);

  bool empty() const { return batch_.empty() && after_.empty(); }
  void commit() &&;
  /// Writes nothing, and tells all who wait.
  void abandon(const Error& error) &&;

 private:
  Services* services_;
  storage::Batch batch_;
  Time now_;
  std::vector<Done<>> after_;
};

/// A shared stream, open for writing in its owner. Its events hold whole records, so each table is the
/// fold that keeps a record's last version.
class Ledger {
 public:
  Ledger(Transaction& transaction, std::string stream)
      : transaction_(transaction), stream_(std::move(stream)) {}

  const std::string& stream() const { return stream_; }
  Transaction& transaction() const { return transaction_; }
  Services& services() const { return transaction_.services(); }
  Time now() const { return transaction_.now(); }
  /// Shows every earlier write, this transaction's included.
  storage::Batch& rows() const { return transaction_.batch(); }

  const storage::Head& head();
  void append(const Draft& draft);

  /// Journals a record as an event of `type`, and stores it in place of `before`, null for a new one.
  template <class T>
  void save(std::string_view type, const T& record, const std::type_identity_t<T>* before = nullptr) {
    Json json = to_json(record);
    append({type, json_object("id", record.id), json_object("record", json)});
    storage::put(rows(), record, before, std::move(json));
    if constexpr (requires { record.subject_ids; }) note_subjects(record.subject_ids);
  }

  /// Journals and stores a record as `change` leaves it.
  template <class T>
  T update(std::string_view type, const T& before, auto&& change) {
    T after = before;
    change(after);
    save(type, after, &before);
    return after;
  }

  template <class T>
  void remove(std::string_view type, const T& record) {
    append({type, json_object("id", record.id)});
    storage::remove(rows(), record);
  }

  /// Registers the subjects, and notes that this stream holds their data.
  void note_subjects(const std::vector<std::string>& subject_ids) const;

 private:
  Transaction& transaction_;
  std::string stream_;
  std::optional<storage::Head> head_;
};

/// The ledger of an agent tree, whose stream is named by its root agent's id.
using Tree = Ledger;

inline const std::string kAccessStream = "access";
inline const std::string kCatalogStream = "catalog";

/// Runs `work` in the owner of `stream`, commits what it wrote, and then gives `done` its value. If it
/// throws, nothing is written.
void transact(Services& services, const std::string& stream, std::function<Json(Ledger&)> work,
              Done<Json> done);

/// Calls `then` when the last copy of the token that it returns has gone. Give one to each of several
/// commits' callbacks, to learn when all are done.
std::shared_ptr<void> when_released(std::function<void()> then);

/// The streams that `note_subjects` was called on for this subject.
std::vector<std::string> streams_of_subject(const storage::Reader& rows, std::string_view subject_id);

}  // namespace helix::actors
