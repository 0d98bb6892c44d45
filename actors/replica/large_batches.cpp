#include "actors/replica/large_batches.hpp"

#include <condition_variable>

#include "protocol/base/ids.hpp"
#include "protocol/base/sync.hpp"
#include "storage/data_folder.hpp"
#include "storage/disk_watch.hpp"

namespace helix::actors {
namespace {

constexpr std::string_view kGiveAnnexTopic = "annex.give";
constexpr std::chrono::minutes kLongestSpread{2};

struct TakeLargeBatch {
  static constexpr std::string_view kTopic = "annex.take";
  std::string name;

  HELIX_FIELDS(name)
};

}  // namespace

LargeBatchFolder::LargeBatchFolder(const fs::path& data, Mesh& mesh, FileTransfer& parcels,
                                   std::function<std::vector<std::string>()> replicas)
    : folder_(data / "annexes"), mesh_(mesh), transfers_(parcels), replicas_(std::move(replicas)) {
  storage::DataFolder::create(folder_);
  sync_path(data);
  transfers_.serve(kGiveAnnexTopic,
                   [this](const std::string& /*from*/, const std::string& name, const fs::path& file) {
                     fs::create_hard_link(folder_ / name, file);
                   });
  serve_in<TakeLargeBatch>(taker_, mesh_, [this](const std::string& from, const TakeLargeBatch& annex) {
    fetch(annex.name, {from});
    return true;
  });
}

std::string LargeBatchFolder::spread(std::int64_t position,
                                     const std::function<void(const fs::path&)>& write) {
  // Two leaders may each make one for the same position.
  std::string name = new_id(std::to_string(position));
  add(name, write);
  await_majority(name);
  return name;
}

void LargeBatchFolder::await_majority(const std::string& name) {
  struct Count {
    std::mutex mutex;
    std::condition_variable changed;
    std::size_t synced = 0;
    std::size_t failed = 0;
    std::string problem = "they did not answer";
  };
  const auto count = std::make_shared<Count>();
  const std::vector<std::string> replicas = replicas_();
  const std::string own = mesh_.self().name;
  for (const std::string& replica : replicas) {
    const auto heard = [count](const Result<std::string>& answer) {
      const std::lock_guard lock(count->mutex);
      ++(answer.ok() ? count->synced : count->failed);
      if (!answer.ok()) count->problem = answer.error().what();
      count->changed.notify_all();
    };
    replica == own ? heard(std::string()) : tell_node(mesh_, replica, TakeLargeBatch{name}, heard);
  }
  std::unique_lock lock(count->mutex);
  const auto is_enough = [&] { return 2 * count->synced > replicas.size(); };
  count->changed.wait_for(lock, kLongestSpread,
                          [&] { return is_enough() || 2 * count->failed >= replicas.size(); });
  if (!is_enough())
    fail(ErrorKind::no_quorum, "no majority of the replicas took a large write: {}", count->problem);
}

fs::path LargeBatchFolder::obtain(const std::string& name) {
  std::vector<std::string> sources;
  for (const Peer& peer : mesh_.peers()) {
    if (peer.has_journal) sources.push_back(peer.name);
  }
  fetch(name, sources);
  return folder_ / name;
}

void LargeBatchFolder::fetch(const std::string& name, const std::vector<std::string>& sources) {
  const std::lock_guard lock(fetching_);
  if (fs::exists(folder_ / name)) return;
  std::string problem = "none is linked";
  for (const std::string& source : sources) {
    const auto fetched = try_result([&] {
      add(name, [&](const fs::path& file) { transfers_.fetch(source, kGiveAnnexTopic, name, file); });
    });
    if (fetched.ok()) return;
    problem = fetched.error().what();
  }
  fail(ErrorKind::internal, "no replica gave the annex {}: {}", name, problem);
}

void LargeBatchFolder::add(const std::string& name, const std::function<void(const fs::path&)>& write) {
  const fs::path unfinished = folder_ / (name + ".part");
  write(unfinished);
  const storage::DiskWait wait(fs::file_size(unfinished));
  sync_path(unfinished);
  fs::rename(unfinished, folder_ / name);
  sync_path(folder_);
}

void LargeBatchFolder::trim(std::int64_t through) {
  if (trimmed_.exchange(through) == through) return;
  for (const fs::path& file : fs::directory_iterator(folder_)) {
    if (std::strtoll(file.filename().c_str(), nullptr, 10) <= through) fs::remove(file);
  }
}

}  // namespace helix::actors
