#include "actors/replica/copies.hpp"

#include <spdlog/spdlog.h>

#include "storage/data_folder.hpp"
#include "storage/replication/replica_rows.hpp"

namespace helix::actors {
namespace {

constexpr std::string_view kGivenFolder = "copies.given";
constexpr Millis kBacklogInterval{500};
/// Takes a file's path among the given copies.
constexpr std::string_view kCopyFileTopic = "copy.file";

struct BegunCopy {
  storage::LogMark start;  ///< the copy has the log up to here at least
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

void serve_copies(storage::Journal& journal, const fs::path& data, Mesh& mesh, FileTransfer& transfers,
                  Workers& lane) {
  withdraw_copies(data);
  const fs::path given = data / kGivenFolder;
  const auto remove = [given](const std::string& taker) { return fs::remove_all(given / copy_name(taker)); };
  serve_in<BeginCopy>(lane, mesh,
                      [&journal, data, given, remove](const std::string& taker, const BeginCopy&) {
                        const fs::path folder = given / copy_name(taker);
                        remove(taker);
                        fs::create_directories(folder);
                        fs::permissions(given, fs::perms::owner_all);
                        BegunCopy copy{stored_mark(journal.durable()).value()};
                        copy_journal(journal, data, folder);
                        for (const auto& entry : fs::recursive_directory_iterator(folder)) {
                          if (entry.is_regular_file())
                            copy.files.push_back(entry.path().lexically_relative(folder));
                        }
                        return copy;
                      });
  transfers.serve(kCopyFileTopic,
                  [given](const std::string& /*from*/, const std::string& path, const fs::path& file) {
                    fs::create_hard_link(given / path, file);
                  });
  serve_in<EndCopy>(lane, mesh, [remove](const std::string& taker, const EndCopy&) { return remove(taker); });
  mesh.watch([&lane, remove](const Peer& peer, bool linked) {
    if (!linked) lane.post([remove, taker = peer.name] { try_result([&] { remove(taker); }); });
  });
}

void withdraw_copies(const fs::path& data) { fs::remove_all(data / kGivenFolder); }

void CopyTaker::take(std::string source, const Kept& kept, Done<> done) {
  source_ = std::move(source);
  done_ = std::move(done);
  fetched_.reset();
  const auto prepare = [this, kept](const BegunCopy& begun) {
    if (begun.files.empty()) fail(ErrorKind::internal, "the copy has no files");
    copy_.emplace(data_, begun.files);
    reader_.emplace(log_, batches_.folder(), begun.start,
                    [this, kept](const storage::Changes& rows, const storage::LogMark& mark) {
                      copy_->keep(rows, mark);
                      kept(mark);
                    });
  };
  call_node(mesh_, source_, BeginCopy{},
            actor_.resume<BegunCopy>([this, prepare](const Result<BegunCopy>& begun) {
              actor_.offload([prepare, begun] { prepare(begun.value()); },
                             [this](const Result<>& prepared) {
                               if (!prepared.ok()) return end(prepared);
                               fetch_file(0);
                               extend_backlog();
                             });
            }));
}

void CopyTaker::fetch_file(std::size_t index) {
  const auto next = actor_.resume([this, index](const Result<>& fetched) {
    if (fetched.ok() && index + 1 < copy_->files().size()) return fetch_file(index + 1);
    fetched_ = fetched;
    keep_up();
  });
  const std::string& file = copy_->files()[index];
  const fs::path path = copy_->folder() / file;
  transfers_.fetch(source_, kCopyFileTopic, copy_name(mesh_.self().name) / file, path,
                   [next, path](const Result<>& fetched) {
                     const auto make_private = [&] {
                       fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
                     };
                     next(fetched.ok() ? try_result(make_private) : fetched);
                   });
}

void CopyTaker::keep_up() {
  if (std::exchange(is_resting_, false)) extend_backlog();
}

void CopyTaker::extend_backlog() {
  if (fetched_ && !fetched_->ok()) return end(*fetched_);
  actor_.offload([this] { return std::make_shared<const storage::LogView>(reader_->read()); },
                 [this](const Result<SharedView>& view) {
                   if (!view.ok()) return after_extending(view.error());
                   batches_.open_entries(*reader_, view.value(),
                                         std::bind_front(&CopyTaker::after_extending, this));
                 });
}

void CopyTaker::after_extending(const Result<>& extended) {
  if (extended.ok() && reader_->is_behind()) return extend_backlog();
  if (!extended.ok())
    spdlog::warn("cannot keep the log's new entries during a copy: {}", extended.error().what());
  if (!fetched_) {
    is_resting_ = true;
    return actor_.after(kBacklogInterval, [this] { keep_up(); });
  }
  if (!fetched_->ok()) return end(*fetched_);
  actor_.offload([this] { return copy_->complete_some(reader_->mark()); },
                 [this](const Result<bool>& is_complete) {
                   if (!is_complete.ok()) return end(is_complete.error());
                   is_complete.value() ? end(Unit{}) : extend_backlog();
                 });
}

void CopyTaker::end(const Result<>& outcome) {
  tell_node(mesh_, source_, EndCopy{});
  const auto tidy = [this] {
    copy_.reset();
    fs::remove_all(data_ / storage::kUnfinishedCopy);
  };
  actor_.offload(tidy, [outcome, done = std::exchange(done_, {})](const Result<>& tidied) {
    done(tidied.ok() ? outcome : tidied);
  });
}

}  // namespace helix::actors
