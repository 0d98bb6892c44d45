#pragma once

#include <map>
#include <mutex>
#include <set>

#include "protocol/grants.hpp"
#include "storage/secrets.hpp"
#include "workspace/git/mirror.hpp"
#include "workspace/process/process.hpp"

namespace helix::actors {

/// The values in a file of settings that look like credentials. It reads JSON, lines such as `NAME=value` or
/// `name: value`, `.netrc`, private keys and a token that stands alone.
std::vector<std::string> credentials_in_file(std::string_view text);

/// The files and folders of the checkout at `root` that `grants` names, relative to it.
std::vector<fs::path> granted_files(const Grants& grants, const fs::path& root);

/// The credentials that one mission's commands may come by: the node's, and those in its grants. Any thread
/// may call it.
class Credentials {
 public:
  /// The user's own commit. A value that it already holds, such as a test database's password, is no secret.
  struct Committed {
    workspace::Mirror mirror;
    std::string commit;
  };

  explicit Credentials(const storage::Secrets& of_node) : of_node_(of_node) {}

  /// Reads the variables and files that `grants` gives to commands. `root` is the checkout's.
  void learn(const Grants& grants, const workspace::Env& env, const fs::path& root);
  bool are_any_granted() const;

  bool appear_in(std::string_view bytes, const Committed& committed);
  Json mask(Json json, const Committed& committed);

 private:
  void add(const std::vector<std::string>& values);
  void learn_path(const fs::path& path);
  bool is_secret(const std::string& value, const Committed& committed);

  const storage::Secrets& of_node_;
  mutable std::mutex mutex_;
  std::set<std::string> granted_;
  std::map<std::string, bool> is_secret_;
};

}  // namespace helix::actors
