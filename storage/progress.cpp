#include "storage/progress.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "protocol/base/crypto.hpp"
#include "storage/damage.hpp"

namespace helix::storage {
namespace {

/// They lie within one sector, which a disk writes whole or not at all.
std::string bytes_of(const WriteProgress& progress) {
  const std::string bytes(reinterpret_cast<const char*>(&progress), sizeof progress);
  return bytes + sha256(bytes);
}

}  // namespace

std::optional<WriteProgress> read_progress(const fs::path& journal) {
  const fs::path path = journal / kProgressFile;
  if (!fs::exists(path)) return std::nullopt;
  const std::string bytes = read_file(path);
  WriteProgress progress;
  bytes.copy(reinterpret_cast<char*>(&progress), sizeof progress);
  if (bytes != bytes_of(progress)) refuse_damage(path.string(), "does not match its checksum");
  return progress;
}

ProgressFile::ProgressFile(const fs::path& journal)
    : path_(journal / kProgressFile), progress_(read_progress(journal).value_or(WriteProgress{})) {
  if (!fs::exists(path_)) write_file_durably(path_, bytes_of(progress_));
  file_ = Descriptor::open(path_, O_WRONLY);
}

void ProgressFile::note_log(std::uint64_t number) {
  if (progress_.logs.front() == number) return;
  std::shift_right(progress_.logs.begin(), progress_.logs.end(), 1);
  progress_.logs.front() = number;
}

void ProgressFile::advance(std::uint64_t last_write) {
  if (last_write <= progress_.last_write) return;
  progress_.last_write = last_write;
  const std::string bytes = bytes_of(progress_);
  require(::pwrite(file_.get(), bytes.data(), bytes.size(), 0) == std::ssize(bytes));
}

void ProgressFile::sync() const { require(::fdatasync(file_.get()) == 0); }

void ProgressFile::require(bool done) const {
  if (!done) {
    fail(ErrorKind::internal, "cannot write the journal: {}: {}", path_.string(),
         std::generic_category().message(errno));
  }
}

}  // namespace helix::storage
