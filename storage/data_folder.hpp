#pragma once

#include <optional>
#include <string>

#include "protocol/base/file.hpp"

namespace helix::storage {

/// Where a replica gathers a copy of another's journal and secrets. A finished one replaces the folder's own
/// when the folder is next opened.
inline constexpr std::string_view kUnfinishedCopy = "copy.unfinished";
inline constexpr std::string_view kFinishedCopy = "copy.finished";

/// Marks an executor's folder, and holds the public key of its cluster.
inline constexpr std::string_view kClusterKeyFile = "cluster.pub";

/// A data folder, held by one server at a time, and the secrets that it keeps outside the journal.
class DataFolder {
 public:
  /// Creates the folder, for its owner's eyes only, if need be. Throws if another server holds it.
  explicit DataFolder(const fs::path& path);

  /// Only creates the folder.
  static void create(const fs::path& path);
  /// Whether a server holds the folder now. Asking does not get in the way of one that is starting.
  static bool is_held(const fs::path& path);

  /// The public key of a folder's node or cluster, without holding the folder; none if no server has used it.
  static std::optional<std::string> public_key_in(const fs::path& path);

  const fs::path& path() const { return path_; }
  /// Whether its disk takes, now, as much as opening the journal may write.
  bool has_room() const;
  /// The same at every start, until `owner.token` is deleted.
  const std::string& owner_token() const { return owner_token_; }
  /// Keys the hashes that stand for personal text in the journal's keys.
  std::string blinding_key() const { return derive("blinding"); }

  /// Encrypts a credential for storage, as text; `unseal` reverses it.
  std::string seal(std::string_view plain) const;
  std::string unseal(std::string_view sealed) const;

  /// The node's Ed25519 identity. Keys and signatures are in base64.
  std::string public_key() const;
  std::string sign(std::string_view message) const;

 private:
  std::string derive(std::string_view purpose) const;

  fs::path path_;
  Descriptor lock_;
  std::string secret_;
  std::string owner_token_;
};

/// A new bearer token.
std::string new_token();

}  // namespace helix::storage
