#include "actors/mesh/file_transfer.hpp"

#include <fstream>

#include "protocol/base/ids.hpp"

namespace helix::actors {
namespace {

constexpr std::size_t kPackerThreads = 4;
/// A caller that fails on the way never asks for the rest. Its parcel that has waited longest makes room.
constexpr std::ptrdiff_t kMaxUnfinishedParcels = 64;

}  // namespace

struct FileTransfer::Parcel {
  Parcel(const fs::path& data_dir, std::string receiver) : scratch(data_dir), node(std::move(receiver)) {}

  workspace::Scratch scratch;
  std::string node;
  std::ifstream file;
};

FileTransfer::FileTransfer(Mesh& mesh, fs::path data_dir, std::string_view name)
    : mesh_(mesh),
      data_dir_(std::move(data_dir)),
      piece_topic_(fmt::format("{}.piece", name)),
      packers_(kPackerThreads) {
  mesh.serve(piece_topic_, [this](const std::string& from, std::string id, Done<std::string> reply) {
    packers_.post([this, from, id = std::move(id), reply = std::move(reply)] {
      reply(try_result([&] { return next_piece(resume(from, id)); }));
    });
  });
  mesh.watch([this](const Peer& peer, bool linked) {
    if (!linked) packers_.post([this, node = peer.name] { drop_those_for(node); });
  });
}

void FileTransfer::serve(std::string_view topic, Packer packer) {
  const auto pack = [this, packer = std::move(packer)](const std::string& from, const std::string& request) {
    auto parcel = std::make_shared<Parcel>(data_dir_, from);
    const fs::path file = parcel->scratch.path() / "parcel";
    packer(from, request, file);
    parcel->file.open(file, std::ios::binary);
    fs::remove(file);  // so that a crash leaves nothing that an erasure would miss
    return next_piece(std::move(parcel));
  };
  mesh_.serve(std::string(topic),
              [this, pack](const std::string& from, std::string request, Done<std::string> reply) {
                packers_.post([pack, from, request = std::move(request), reply = std::move(reply)] {
                  reply(try_result([&] { return pack(from, request); }));
                });
              });
}

std::string FileTransfer::next_piece(std::shared_ptr<Parcel> parcel) {
  std::string bytes(kMeshPieceBytes, '\0');
  parcel->file.read(bytes.data(), std::ssize(bytes));
  bytes.resize(static_cast<std::size_t>(parcel->file.gcount()));
  if (parcel->file.eof()) return '\n' + bytes;
  if (!parcel->file) fail(ErrorKind::internal, "cannot read a file in {}", parcel->scratch.path().string());
  const std::string id = new_id("pcl");
  const std::scoped_lock lock(mutex_);
  unfinished_[id] = std::move(parcel);
  const auto is_theirs = [node = unfinished_[id]->node](const auto& entry) {
    return entry.second->node == node;
  };
  if (std::ranges::count_if(unfinished_, is_theirs) > kMaxUnfinishedParcels)
    unfinished_.erase(std::ranges::find_if(unfinished_, is_theirs));
  return id + '\n' + bytes;
}

std::shared_ptr<FileTransfer::Parcel> FileTransfer::resume(const std::string& node, const std::string& id) {
  const std::scoped_lock lock(mutex_);
  const auto found = unfinished_.find(id);
  if (found == unfinished_.end() || found->second->node != node)
    fail(ErrorKind::not_found, "the transfer was given up");
  return std::move(unfinished_.extract(found).mapped());
}

void FileTransfer::drop_those_for(const std::string& node) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(unfinished_, [&](const auto& entry) { return entry.second->node == node; });
}

void FileTransfer::fetch(const std::string& node, std::string_view topic, std::string request,
                         const fs::path& file, const std::function<void()>& between) const {
  std::ofstream out(file, std::ios::binary);
  for (std::string piece = mesh_.ask(node, topic, std::move(request));;) {
    const std::string id = piece.substr(0, piece.find('\n'));
    if (!(out << std::string_view(piece).substr(id.size() + 1)).flush())
      fail(ErrorKind::internal, "cannot write {}: {}", file.string(), std::generic_category().message(errno));
    if (between) between();
    if (id.empty()) return;
    piece = mesh_.ask(node, piece_topic_, id);
  }
}

}  // namespace helix::actors
