#pragma once

#include "protocol/base/crypto.hpp"
#include "protocol/messages/backend.hpp"
#include "storage/data_folder.hpp"
#include "storage/reader.hpp"
#include "storage/record/export_format.hpp"

namespace helix::storage {

/// Writes one run's export, a page at a time. It keeps no snapshot between pages, so a slow reader delays no
/// erasure; a live run is shown up to where it is when the writer reaches its end.
class ExportWriter {
 public:
  ExportWriter(const DataFolder& signer, const std::string& run_id, Time time);

  /// `rows` must be a snapshot. Throws `not_found` if what is half written has been deleted.
  Subscription::Page next_page(const Reader& rows);

 private:
  template <class T>
  void put(const T& record);
  void write_run(const Reader& rows);
  void write_artifact(const Reader& rows);
  void move_on();

  const DataFolder& signer_;
  ExportAgenda agenda_;
  std::uint64_t done_ = 0;  ///< the events or bytes already written of the agenda's next item
  std::string page_;
  Digest digest_;
};

}  // namespace helix::storage
