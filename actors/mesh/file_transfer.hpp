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

  /// Each `name` has threads of its own, so that one kind of file never waits for another.
  FileTransfer(Mesh& mesh, fs::path data_dir, std::string_view name);

  /// For use before the mesh is opened.
  void serve(std::string_view topic, Packer packer);
  /// Blocks until `file` holds the whole reply. It calls `between` after each piece.
  void fetch(const std::string& node, std::string_view topic, std::string request, const fs::path& file,
             const std::function<void()>& between = {}) const;

 private:
  struct Parcel;
  /// The parcel's id, or nothing if this piece is its last; a newline; the bytes.
  std::string next_piece(std::shared_ptr<Parcel> parcel);
  std::shared_ptr<Parcel> resume(const std::string& node, const std::string& id);
  void drop_those_for(const std::string& node);

  Mesh& mesh_;
  const fs::path data_dir_;
  const std::string piece_topic_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Parcel>> unfinished_;
  WorkerPool packers_;
};

}  // namespace helix::actors
