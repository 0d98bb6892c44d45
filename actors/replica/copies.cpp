#include "actors/replica/copies.hpp"

#include "actors/replica/backlog.hpp"
#include "actors/replica/replica_rows.hpp"
#include "node/record/backup.hpp"
#include "storage/data_folder.hpp"
#include "storage/journal.hpp"

namespace helix::actors {
namespace {

constexpr std::string_view kGivenFolder = "copies.given";
constexpr std::string_view kBacklogFolder = "backlog";
/// Takes a file's path among the given copies.
constexpr std::string_view kCopyFileTopic = "copy.file";

struct BegunCopy {
  Mark start;  ///< the copy has the log up to here at least
  std::vector<std::string> files;

  HELIX_FIELDS(start, files)
};

struct BeginCopy {
  static constexpr std::string_view kTopic = "copy.begin";
  using Reply = BegunCopy;

  void fields(auto&& /*f*/) {}
};

struct EndCopy {
  static constexpr std::string_view kTopic = "copy.end";

  void fields(auto&& /*f*/) {}
};

fs::path copy_name(const std::string& taker) { return "to-" + taker; }

}  // namespace

void serve_copies(Services& services, Mesh& mesh, FileTransfer& parcels, WorkerPool& thread) {
  withdraw_copies(services);
  const fs::path given = services.data->path() / kGivenFolder;
  const auto remove = [given](const std::string& taker) { return fs::remove_all(given / copy_name(taker)); };
  serve_in<BeginCopy>(thread, mesh, [&services, given, remove](const std::string& taker, const BeginCopy&) {
    const fs::path folder = given / copy_name(taker);
    remove(taker);
    fs::create_directories(folder);
    fs::permissions(given, fs::perms::owner_all);
    BegunCopy copy{stored_mark(services.journal->durable()).value()};
    copy_journal(services, folder);
    for (const auto& entry : fs::recursive_directory_iterator(folder)) {
      if (entry.is_regular_file()) copy.files.push_back(entry.path().lexically_relative(folder));
    }
    return copy;
  });
  parcels.serve(kCopyFileTopic, [given](const std::string& /*from*/, const std::string& path,
                                        const fs::path& file) { fs::create_hard_link(given / path, file); });
  serve_in<EndCopy>(thread, mesh,
                    [remove](const std::string& taker, const EndCopy&) { return remove(taker); });
  mesh.watch([&thread, remove](const Peer& peer, bool linked) {
    if (!linked) thread.post([remove, taker = peer.name] { try_result([&] { remove(taker); }); });
  });
}

void withdraw_copies(const Services& services) { fs::remove_all(services.data->path() / kGivenFolder); }

void take_copy(const Services& services, Mesh& mesh, const FileTransfer& parcels, const std::string& source,
               const LogReader& log, const std::function<void(const Mark&)>& kept) {
  const fs::path& data = services.data->path();
  const fs::path folder = data / storage::kUnfinishedCopy;
  const auto taken = try_result([&] {
    storage::DataFolder::create(folder);
    const BegunCopy begun = ask_node(mesh, source, BeginCopy{});
    {
      Backlog backlog(log, folder / kBacklogFolder, begun.start, kept);
      for (const std::string& path : begun.files) {
        fs::create_directories((folder / path).parent_path());
        parcels.fetch(source, kCopyFileTopic, copy_name(mesh.self().name) / path, folder / path);
        backlog.keep_up();
        fs::permissions(folder / path, fs::perms::owner_read | fs::perms::owner_write);
      }
      backlog.extend();
      storage::Store copy(folder / "journal", "");
      backlog.apply_to(copy);
    }
    fs::remove_all(folder / kBacklogFolder);
    sync_files_of(data);
    fs::rename(folder, data / storage::kFinishedCopy);
  });
  tell_node(mesh, source, EndCopy{});
  fs::remove_all(folder);
  taken.value();
}

}  // namespace helix::actors
