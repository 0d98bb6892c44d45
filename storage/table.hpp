#pragma once

/// Tables are projections of the journal: records as JSON under their ids, with their indexes, written in
/// the same batch as the events they come from. A record becomes storable by a specialisation of `Table`
/// that gives `kName` and `index(record, keys)`.

#include "protocol/base/fields.hpp"
#include "storage/batch.hpp"

namespace helix::storage {

template <class T>
struct Table;

/// Collects the index entries of one record.
class IndexKeys {
 public:
  IndexKeys(const Reader& rows, std::string_view table, std::string_view id)
      : rows_(rows), table_(table), id_(id) {}

  /// Files the record under `value`, which must not be personal, in the order of ids.
  void add(std::string_view index, std::string_view value);
  /// Files the record in the order of `time`, under `value` if one is given.
  void add_time(std::string_view index, Time time, std::string_view value = {});
  /// Makes this the one record that `find` gives for `value`, which may be personal.
  void add_unique(std::string_view index, std::string_view value) {
    add_unique_hash(index, rows_.blind(value));
  }
  void add_unique_hash(std::string_view index, std::string_view blinded_value);
  /// Files the record under each subject.
  void add_subjects(const std::vector<std::string>& subject_ids, std::string_view index = "subject");

  const Reader& rows() const { return rows_; }
  std::vector<std::string> take() && { return std::move(keys_); }

 private:
  const Reader& rows_;
  std::string_view table_;
  std::string_view id_;
  std::vector<std::string> keys_;
};

/// Which records to visit: all of a table, or those filed under one value of an index.
struct Query {
  std::string_view index;
  std::string value;
  bool oldest_first = false;
  std::string after;  ///< an id, which is left out
};

namespace detail {
std::string row_key(std::string_view table, std::string_view id);
std::string unique_key(const Reader& rows, std::string_view table, std::string_view index,
                       std::string_view value);
void reindex(Batch& batch, std::string_view id, const std::vector<std::string>& before,
             const std::vector<std::string>& after);
void scan_records(const Reader& rows, std::string_view table, const Query& query,
                  const std::function<bool(std::string_view json)>& visit);
void scan_times(const Reader& rows, std::string_view table, std::string_view index, Time from, Time before,
                const std::function<bool(Time, std::string_view id)>& visit);
std::size_t count_entries(const Reader& rows, std::string_view table, const Query& query);

template <class T>
std::vector<std::string> index_keys(const Reader& rows, const T* record) {
  if (record == nullptr) return {};
  IndexKeys keys(rows, Table<T>::kName, record->id);
  Table<T>::index(*record, keys);
  return std::move(keys).take();
}
}  // namespace detail

template <class T>
std::optional<T> get(const Reader& rows, std::string_view id) {
  const auto row = rows.get(detail::row_key(Table<T>::kName, id));
  if (!row) return std::nullopt;
  return from_json<T>(JsonDoc::trusted(*row));
}

[[noreturn]] void refuse_missing(std::string_view table, std::string_view id);

/// Throws `not_found` if there is no such record.
template <class T>
T require(const Reader& rows, std::string_view id) {
  auto record = get<T>(rows, id);
  if (!record) refuse_missing(Table<T>::kName, id);
  return std::move(*record);
}

/// Looks in an index made by `add_unique`.
template <class T>
std::optional<T> find(const Reader& rows, std::string_view index, std::string_view value) {
  const auto id = rows.get(detail::unique_key(rows, Table<T>::kName, index, value));
  return id ? get<T>(rows, *id) : std::nullopt;
}

/// Stores a record, given as `json` too, in place of `before`, which is null for a new one.
template <class T>
void put(Batch& batch, const T& record, const std::type_identity_t<T>* before, Json json) {
  batch.put(detail::row_key(Table<T>::kName, record.id), std::move(json).take_text());
  detail::reindex(batch, record.id, detail::index_keys(batch, before), detail::index_keys(batch, &record));
}

template <class T>
void put(Batch& batch, const T& record, const std::type_identity_t<T>* before) {
  put(batch, record, before, to_json(record));
}

template <class T>
void put(Batch& batch, const T& record) {
  const auto before = get<T>(batch, record.id);
  put(batch, record, before ? &*before : nullptr);
}

/// `record` must be as it is stored.
template <class T>
void remove(Batch& batch, const T& record) {
  batch.remove(detail::row_key(Table<T>::kName, record.id));
  detail::reindex(batch, record.id, detail::index_keys(batch, &record), {});
}

/// Shows records until the visitor, which must not write, returns false.
template <class T>
void scan(const Reader& rows, const Query& query, const std::function<bool(T&)>& visit) {
  detail::scan_records(rows, Table<T>::kName, query, [&](std::string_view json) {
    T record = from_json<T>(JsonDoc::trusted(json));
    return visit(record);
  });
}

template <class T>
std::vector<T> select(const Reader& rows, const Query& query, std::size_t limit = SIZE_MAX) {
  std::vector<T> records;
  scan<T>(rows, query, [&](T& record) {
    records.push_back(std::move(record));
    return records.size() < limit;
  });
  return records;
}

/// How many records are filed under one value of an index. It reads the index alone.
template <class T>
std::size_t count(const Reader& rows, const Query& query) {
  return detail::count_entries(rows, Table<T>::kName, query);
}

/// Shows, earliest first, the entries of an index made by `add_time` that lie in [from, before).
template <class T>
void scan_times(const Reader& rows, std::string_view index, Time from, Time before,
                const std::function<bool(Time, std::string_view id)>& visit) {
  detail::scan_times(rows, Table<T>::kName, index, from, before, visit);
}

}  // namespace helix::storage
