#pragma once

#include "actors/tree/transaction.hpp"

namespace helix::actors {

/// A shared stream, open for writing in its owner. Its events hold whole records, so each table is the
/// fold that keeps a record's last version.
class Ledger {
 public:
  Ledger(Transaction& transaction, std::string stream)
      : transaction_(transaction), stream_(std::move(stream)) {}

  const std::string& stream() const { return stream_; }
  Transaction& transaction() const { return transaction_; }
  std::string new_id(std::string_view prefix) const { return transaction_.new_id(prefix); }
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

/// Has `decide` write to a stream in a transaction of its own, and gives `reply` its value once that is on
/// disk. If it throws, nothing is written. Only the stream's owner may call this.
void write_to(const Recorder& recorder, const std::string& stream, const std::function<Json(Ledger&)>& decide,
              Done<Json> reply);

/// The streams that `note_subjects` was called on for this subject.
std::vector<std::string> streams_of_subject(const storage::Reader& rows, std::string_view subject_id);

}  // namespace helix::actors
