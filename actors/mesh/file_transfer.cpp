#include "actors/mesh/file_transfer.hpp"

#include <algorithm>
#include <fstream>

#include "protocol/base/ids.hpp"

namespace helix::actors {
namespace {

constexpr std::size_t kPackerThreads = 4;
/// A caller that fails on the way never asks for the rest. Its transfer that has waited longest makes room.
constexpr std::ptrdiff_t kMaxUnfinishedTransfers = 64;

}  // namespace

struct FileTransfer::Outgoing {
  Outgoing(const fs::path& data_dir, std::string receiver) : scratch(data_dir), node(std::move(receiver)) {}

  workspace::Scratch scratch;
  std::string node;
  std::ifstream file;
};

struct FileTransfer::Incoming {
  std::string node;
  fs::path path;
  Done<> done;
  std::ofstream file;
};

FileTransfer::FileTransfer(Mesh& mesh, Workers& pool, fs::path data_dir, std::string_view name)
    : mesh_(mesh),
      pool_(pool),
      data_dir_(std::move(data_dir)),
      piece_topic_(fmt::format("{}.piece", name)),
      packers_(pool, kPackerThreads) {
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
    auto outgoing = std::make_shared<Outgoing>(data_dir_, from);
    const fs::path file = outgoing->scratch.path() / "parcel";
    packer(from, request, file);
    outgoing->file.open(file, std::ios::binary);
    fs::remove(file);  // so that a crash leaves nothing that an erasure would miss
    return next_piece(std::move(outgoing));
  };
  mesh_.serve(std::string(topic),
              [this, pack](const std::string& from, std::string request, Done<std::string> reply) {
                packers_.post([pack, from, request = std::move(request), reply = std::move(reply)] {
                  reply(try_result([&] { return pack(from, request); }));
                });
              });
}

std::string FileTransfer::next_piece(std::shared_ptr<Outgoing> outgoing) {
  std::string bytes(kMeshPieceBytes, '\0');
  outgoing->file.read(bytes.data(), std::ssize(bytes));
  bytes.resize(static_cast<std::size_t>(outgoing->file.gcount()));
  if (outgoing->file.eof()) return '\n' + bytes;
  if (!outgoing->file)
    fail(ErrorKind::internal, "cannot read a file in {}", outgoing->scratch.path().string());
  const std::string id = new_id("pcl");
  const std::scoped_lock lock(mutex_);
  unfinished_[id] = std::move(outgoing);
  const auto is_theirs = [node = unfinished_[id]->node](const auto& entry) {
    return entry.second->node == node;
  };
  if (std::ranges::count_if(unfinished_, is_theirs) > kMaxUnfinishedTransfers)
    unfinished_.erase(std::ranges::find_if(unfinished_, is_theirs));
  return id + '\n' + bytes;
}

std::shared_ptr<FileTransfer::Outgoing> FileTransfer::resume(const std::string& node, const std::string& id) {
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

void FileTransfer::fetch(const std::string& node, std::string_view topic, std::string request, fs::path file,
                         Done<> done) const {
  fetch_piece(std::make_shared<Incoming>(node, std::move(file), std::move(done)), topic, std::move(request));
}

void FileTransfer::fetch_piece(const std::shared_ptr<Incoming>& incoming, std::string_view topic,
                               std::string request) const {
  const auto keep = [this, incoming](const Result<std::string>& piece) {
    const auto id = try_result([&] {
      const std::string_view bytes = piece.value();
      const std::size_t end = bytes.find('\n');
      if (end == std::string_view::npos)
        fail(ErrorKind::internal, "{} sent no piece of a file", incoming->node);
      if (!incoming->file.is_open()) incoming->file.open(incoming->path, std::ios::binary);
      if (!(incoming->file << bytes.substr(end + 1)).flush()) {
        fail(ErrorKind::internal, "cannot write {}: {}", incoming->path.string(),
             std::generic_category().message(errno));
      }
      return std::string(bytes.substr(0, end));
    });
    if (id.ok() && !id.value().empty()) return fetch_piece(incoming, piece_topic_, id.value());
    incoming->file.close();
    incoming->done(id.ok() ? Result<>() : id.error());
  };
  mesh_.call(incoming->node, topic, std::move(request), [this, keep](Result<std::string> piece) {
    pool_.post([keep, piece = std::move(piece)] { keep(piece); });
  });
}

}  // namespace helix::actors
