#include "protocol/base/file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "protocol/base/error.hpp"
#include "protocol/base/ids.hpp"

namespace helix {
namespace {

[[noreturn]] void refuse_file(std::string_view verb, const fs::path& path) {
  fail(ErrorKind::internal, "cannot {} {}: {}", verb, path.string(), std::generic_category().message(errno));
}

Descriptor create_file(const fs::path& path, std::string_view bytes, unsigned mode) {
  if (path.has_parent_path()) fs::create_directories(path.parent_path());
  Descriptor file = Descriptor::open(path, O_WRONLY | O_CREAT | O_TRUNC, mode);
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(::write(file.get(), bytes.data(), bytes.size()));
    if (written < 0) refuse_file("write", path);
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return file;
}

}  // namespace

Descriptor::~Descriptor() {
  if (fd_ >= 0) ::close(fd_);
}

Descriptor Descriptor::open(const fs::path& path, int flags, unsigned mode) {
  const int fd = ::open(path.c_str(), flags | O_CLOEXEC, mode);
  if (fd < 0) refuse_file("open", path);
  return Descriptor(fd);
}

void read_pieces(const fs::path& path, const std::function<void(std::string_view)>& visit) {
  const Descriptor file = Descriptor::open(path, O_RDONLY);
  std::array<char, 65536> block;
  for (;;) {
    const ssize_t count = TEMP_FAILURE_RETRY(::read(file.get(), block.data(), block.size()));
    if (count < 0) refuse_file("read", path);
    if (count == 0) return;
    visit({block.data(), static_cast<std::size_t>(count)});
  }
}

std::string read_file(const fs::path& path) {
  std::string bytes;
  read_pieces(path, [&bytes](std::string_view piece) { bytes += piece; });
  return bytes;
}

void write_file(const fs::path& path, std::string_view bytes) { create_file(path, bytes, 0666); }

void write_file_durably(const fs::path& path, std::string_view bytes) {
  const fs::path folder = fs::absolute(path).parent_path();
  const fs::path draft = folder / new_id(".draft");
  try {
    if (::fsync(create_file(draft, bytes, 0600).get()) != 0) refuse_file("sync", path);
    fs::rename(draft, path);
  } catch (const std::exception&) {
    ::unlink(draft.c_str());
    throw;
  }
  sync_path(folder);
}

void sync_path(const fs::path& path) {
  if (::fsync(Descriptor::open(path, O_RDONLY).get()) != 0) refuse_file("sync", path);
}

fs::path expand_path(std::string_view path, const fs::path& base) {
  const char* home = std::getenv("HOME");
  const bool from_home = home != nullptr && (path == "~" || path.starts_with("~/"));
  const fs::path full =
      (from_home ? fs::path(home + std::string(path.substr(1))) : base / path).lexically_normal();
  return full.has_filename() ? full : full.parent_path();
}

TempDir::TempDir(const fs::path& parent) {
  fs::create_directories(parent);
  std::string name = (parent / "helix-XXXXXX").string();
  if (::mkdtemp(name.data()) == nullptr) refuse_file("create a folder in", parent);
  path_ = name;
}

TempDir::~TempDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace helix
