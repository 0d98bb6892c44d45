#include "actors/cluster/copies.hpp"

#include <fstream>

#include "actors/record/backup.hpp"
#include "storage/data_folder.hpp"
#include "storage/journal.hpp"

namespace helix::actors {
namespace {

constexpr std::string_view kGivenFolder = "copies.given";

/// Sizes by path.
using CopyList = std::map<std::string, std::size_t>;

struct CopyPiece {
  std::string path;
  std::int64_t offset = 0;

  void fields(auto&& f) {
    f("path", path);
    f("offset", offset);
  }
};

fs::path given_folder(const Services& services, const std::string& taker) {
  return services.data->path() / kGivenFolder / ("to-" + taker);
}

std::string begin_copy(Services& services, const fs::path& folder, const std::string& /*request*/) {
  fs::remove_all(folder);
  storage::DataFolder::create(folder);
  copy_journal(services, folder);
  CopyList list;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) list[entry.path().lexically_relative(folder)] = entry.file_size();
  }
  return to_json(list).text();
}

std::string read_copy(Services& /*services*/, const fs::path& folder, const std::string& request) {
  const auto piece = from_json<CopyPiece>(JsonDoc::parse(request));
  std::ifstream file(folder / piece.path, std::ios::binary);
  std::string bytes(kMeshPieceBytes, '\0');
  bytes.resize(file.seekg(piece.offset).read(bytes.data(), kMeshPieceBytes).gcount());
  if (bytes.empty()) fail(Code::not_found, "the copy has been withdrawn");
  return bytes;
}

std::string end_copy(Services& /*services*/, const fs::path& folder, const std::string& /*request*/) {
  fs::remove_all(folder);
  return {};
}

}  // namespace

void serve_copies(Services& services, Mesh& mesh, WorkerPool& thread) {
  withdraw_copies(services);
  const auto service = [&](auto* step) {
    return [&, step](const std::string& from, std::string request, Done<std::string> reply) {
      thread.post([&, step, from, request = std::move(request), reply = std::move(reply)] {
        reply(attempt([&] { return step(services, given_folder(services, from), request); }));
      });
    };
  };
  mesh.serve("copy.begin", service(begin_copy));
  mesh.serve("copy.read", service(read_copy));
  mesh.serve("copy.end", service(end_copy));
  mesh.watch([end = service(end_copy)](const Peer& peer, bool linked) {
    if (!linked) end(peer.name, {}, [](const Result<std::string>&) {});
  });
}

void withdraw_copies(const Services& services) { fs::remove_all(services.data->path() / kGivenFolder); }

void take_copy(const Services& services, Mesh& mesh, const std::string& source) {
  const fs::path& data = services.data->path();
  const fs::path folder = data / storage::kUnfinishedCopy;
  const auto taken = attempt([&] {
    storage::DataFolder::create(folder);
    for (const auto& [path, size] : from_json<CopyList>(JsonDoc::parse(mesh.ask(source, "copy.begin", {})))) {
      write_file(folder / path, {});
      fs::permissions(folder / path, fs::perms::owner_read | fs::perms::owner_write);
      std::ofstream file(folder / path, std::ios::binary);
      while (file && std::cmp_less(std::streamoff(file.tellp()), size))
        file << mesh.ask(source, "copy.read", to_json(CopyPiece{path, file.tellp()}).text());
      if (!file.flush()) fail(Code::internal, "cannot write {}; is the disk full?", (folder / path).string());
    }
    sync_files_of(data);
    fs::rename(folder, data / storage::kFinishedCopy);
  });
  mesh.call(source, "copy.end", {}, {});
  fs::remove_all(folder);
  taken.value();
}

}  // namespace helix::actors
