#include "storage/data_folder.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <boost/algorithm/string/classification.hpp>
#include <vector>

#include "protocol/base/crypto.hpp"
#include "protocol/base/error.hpp"
#include "protocol/base/text.hpp"
#include "storage/progress.hpp"

namespace helix::storage {
namespace {

constexpr std::string_view kSigning = "signing";
constexpr std::size_t kShortestSecretBytes = 32;

/// A lock on the whole of a file, which lasts as long as its descriptor.
struct flock whole_file() { return {.l_type = F_WRLCK, .l_whence = SEEK_SET}; }

/// After a crash it goes on with the parts that are left.
void install_copy(const fs::path& folder) {
  fs::remove_all(folder / kUnfinishedCopy);
  if (!fs::exists(folder / kFinishedCopy)) return;
  for (const fs::path& part : std::vector<fs::path>(fs::directory_iterator(folder / kFinishedCopy), {})) {
    fs::remove_all(folder / part.filename());
    fs::rename(part, folder / part.filename());
  }
  fs::remove(folder / kFinishedCopy);
  sync_path(folder);
}

/// A journal is begun before its key is made, so either without the other is a loss, and no new folder.
void require_journal_with_key(const fs::path& journal, const fs::path& key) {
  if (fs::exists(key) && fs::is_empty(journal)) {
    fail(ErrorKind::internal, "{} is missing or empty: restore a backup, or to begin anew, delete {} too",
         journal.string(), key.string());
  }
  if (!fs::exists(key) && fs::exists(journal / "CURRENT"))
    fail(ErrorKind::internal, "{} is missing, and the journal does not open without it", key.string());
  if (fs::is_empty(journal)) ProgressFile(journal).sync();
}

Descriptor take_lock(const fs::path& folder) {
  DataFolder::create(folder);
  Descriptor lock = Descriptor::open(folder / "server.lock", O_RDWR | O_CREAT);
  auto wanted = whole_file();
  if (::fcntl(lock.get(), F_OFD_SETLK, &wanted) != 0) {
    fail(ErrorKind::lifecycle_conflict, "another Helix server is already using {}; `helix stop` ends it",
         folder.string());
  }
  fs::remove(folder / "server.json");  // one that a crashed server left would pass for ours
  install_copy(folder);
  // The folder may be one that the user made, and that others can enter.
  fs::create_directories(folder / "journal");
  fs::permissions(folder / "journal", fs::perms::owner_all);
  require_journal_with_key(folder / "journal", folder / "node.key");
  return lock;
}

std::string kept_secret(const fs::path& file) {
  if (!fs::exists(file)) write_file_durably(file, new_token() + '\n');
  std::string secret(trim(read_file(file)));
  // What is left of a damaged one could be guessed.
  if (secret.size() < kShortestSecretBytes || !std::ranges::all_of(secret, boost::is_graph()))
    fail(ErrorKind::invalid_params, "{} is damaged: take it from a backup{}", file.string(),
         file.extension() == ".token" ? ", or delete it to get a new one" : "");
  return secret;
}

}  // namespace

std::string new_token() { return "hlx_" + to_base64url(random_bytes(32)); }

void DataFolder::create(const fs::path& path) {
  std::error_code error;
  if (fs::create_directories(path, error)) fs::permissions(path, fs::perms::owner_all);
  if (error)
    fail(ErrorKind::invalid_params, "cannot use {} as the data folder: {}", path.string(), error.message());
}

bool DataFolder::is_held(const fs::path& path) {
  if (!fs::exists(path / "server.lock")) return false;
  auto wanted = whole_file();
  ::fcntl(Descriptor::open(path / "server.lock", O_RDWR).get(), F_OFD_GETLK, &wanted);
  return wanted.l_type != F_UNLCK;
}

std::optional<std::string> DataFolder::public_key_in(const fs::path& path) {
  if (fs::exists(path / kClusterKeyFile)) return std::string(trim(read_file(path / kClusterKeyFile)));
  if (!fs::exists(path / "node.key")) return std::nullopt;
  return to_base64(public_key_of(hmac_sha256(kept_secret(path / "node.key"), kSigning)));
}

DataFolder::DataFolder(const fs::path& path)
    : path_(fs::absolute(path)),
      lock_(take_lock(path_)),
      secret_(kept_secret(path_ / "node.key")),
      owner_token_(kept_secret(path_ / "owner.token")) {}

bool DataFolder::has_room() const {
  constexpr off_t kRoomBytes = 64 << 20;
  const Descriptor probe(::open(path_.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600));
  return ::posix_fallocate(probe.get(), 0, kRoomBytes) == 0 && ::fsync(probe.get()) == 0;
}

std::string DataFolder::derive(std::string_view purpose) const { return hmac_sha256(secret_, purpose); }

std::string DataFolder::seal(std::string_view plain) const {
  return to_base64(encrypt(derive("sealing"), plain));
}

std::string DataFolder::unseal(std::string_view sealed) const {
  return decrypt(derive("sealing"), from_base64(sealed).value_or(""));
}

std::string DataFolder::public_key() const { return to_base64(public_key_of(derive(kSigning))); }

std::string DataFolder::sign(std::string_view message) const {
  return to_base64(helix::sign(derive(kSigning), message));
}

}  // namespace helix::storage
