#pragma once

#include <mutex>

#include "actors/mesh/calls.hpp"
#include "workspace/files/scratch.hpp"

namespace helix::actors {

/// Replies of any size. The service writes a file, which the caller fetches piece by piece, so that neither
/// holds it in memory and a link's heartbeats get through. Any thread may call it.
class FileTransfer {
 public:
  /// Writes the reply to a file that does not exist yet, in a scratch folder. It may block, but must call no
  /// node.
  using Packer =
      std::function<void(const std::string& from, const std::string& request, const fs::path& file)>;

  /// Each `name` has its own share of `pool`, so that one kind of file never waits for another.
  FileTransfer(Mesh& mesh, Workers& pool, fs::path data_dir, std::string_view name);

  /// For use before the mesh is opened.
  void serve(std::string_view topic, Packer packer);
  /// Calls `done`, on one of the pool's threads, once `file` holds the whole reply.
  void fetch(const std::string& node, std::string_view topic, std::string request, fs::path file,
             Done<> done) const;

 private:
  struct Outgoing;
  struct Incoming;
  void fetch_piece(const std::shared_ptr<Incoming>& incoming, std::string_view topic,
                   std::string request) const;
  /// The transfer's id, or nothing if this piece is its last; a newline; the bytes.
  std::string next_piece(std::shared_ptr<Outgoing> outgoing);
  std::shared_ptr<Outgoing> resume(const std::string& node, const std::string& id);
  void drop_those_for(const std::string& node);

  Mesh& mesh_;
  Workers& pool_;
  const fs::path data_dir_;
  const std::string piece_topic_;
  std::mutex mutex_;  ///< for this cache of open files
  std::map<std::string, std::shared_ptr<Outgoing>> unfinished_;
  WorkLane packers_;
};

}  // namespace helix::actors
