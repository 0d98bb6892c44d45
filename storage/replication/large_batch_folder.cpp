#include "storage/replication/large_batch_folder.hpp"

#include <future>

#include "protocol/base/file.hpp"
#include "protocol/base/ids.hpp"
#include "storage/data_folder.hpp"
#include "storage/disk_watch.hpp"

namespace helix::storage {

constexpr std::chrono::minutes kLongestSpread{2};

LargeBatchFolder::LargeBatchFolder(const fs::path& data, Offer offer)
    : folder_(data / "annexes"), offer_(std::move(offer)) {
  DataFolder::create(folder_);
  sync_path(data);
}

std::string LargeBatchFolder::spread(std::int64_t position,
                                     const std::function<void(const fs::path&)>& write) {
  // Two leaders may each make one for the same position.
  std::string name = new_id(std::to_string(position));
  write(unfinished(name));
  finish(name);
  const auto outcome = std::make_shared<std::promise<Result<>>>();
  auto told = outcome->get_future();
  offer_(name, [outcome](Result<> taken) { outcome->set_value(std::move(taken)); });
  const Result<> taken = told.wait_for(kLongestSpread) == std::future_status::ready
                             ? told.get()
                             : Error(ErrorKind::no_quorum, "they did not answer");
  if (!taken.ok())
    fail(ErrorKind::no_quorum, "no majority of the replicas took a large write: {}", taken.error().what());
  return name;
}

void LargeBatchFolder::finish(const std::string& name) const {
  const DiskWait wait(fs::file_size(unfinished(name)));
  sync_path(unfinished(name));
  fs::rename(unfinished(name), path_of(name));
  sync_path(folder_);
}

void LargeBatchFolder::trim(std::int64_t through) {
  if (std::exchange(trimmed_, through) == through) return;
  for (const fs::path& file : fs::directory_iterator(folder_)) {
    if (std::strtoll(file.filename().c_str(), nullptr, 10) <= through) fs::remove(file);
  }
}

}  // namespace helix::storage
