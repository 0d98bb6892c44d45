#include "workspace/files/folder.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include "protocol/base/error.hpp"
#include "protocol/base/text.hpp"
#include "workspace/process/process.hpp"

namespace helix::workspace {
namespace {

[[noreturn]] void refuse_path(const std::string& path) {
  const std::string reason =
      errno == EXDEV ? "it leads outside the working folder" : std::generic_category().message(errno);
  fail(ErrorKind::invalid_params, "cannot use {}: {}", one_line(path), reason);
}

std::string parent_of(const std::string& path) {
  const auto slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, std::max<std::size_t>(slash, 1));
}

std::string last_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

std::size_t regular_size(const Descriptor& file, const std::string& path) {
  struct stat status {};
  ::fstat(file.get(), &status);
  if (!S_ISREG(status.st_mode)) fail(ErrorKind::invalid_params, "{} is not a regular file", one_line(path));
  return static_cast<std::size_t>(status.st_size);
}

void open_up(int parent, const char* name, const struct stat& status) {
  if ((status.st_mode & S_IRWXU) != S_IRWXU) ::fchmodat(parent, name, status.st_mode | S_IRWXU, 0);
}

void walk_folder(int parent, const char* name, const std::string& prefix, const Folder::Visitor& visit) {
  const int fd = ::openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (fd < 0) refuse_path(prefix);
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(::fdopendir(fd), ::closedir);
  std::string path = prefix;
  while (const dirent* entry = ::readdir(listing.get())) {
    const std::string_view child = entry->d_name;
    struct stat status {};
    if (child == "." || child == ".." || ::fstatat(fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
      continue;
    path.resize(prefix.size());
    path += child;
    if (!visit(path, status) || !S_ISDIR(status.st_mode)) continue;
    open_up(fd, entry->d_name, status);
    walk_folder(fd, entry->d_name, path + '/', visit);
  }
}

}  // namespace

Folder::Folder(fs::path root) : root_(std::move(root)) {}

Descriptor Folder::open(const std::string& path, int flags, unsigned mode) const {
  if (path.find('\0') != std::string::npos) fail(ErrorKind::invalid_params, "a path cannot hold a NUL byte");
  const Descriptor root = Descriptor::open(root_, O_PATH | O_DIRECTORY);
  const open_how how{
      .flags = static_cast<unsigned>(flags | O_CLOEXEC), .mode = mode, .resolve = RESOLVE_BENEATH};
  long fd = -1;
  // EAGAIN means that a rename or a mount, anywhere on the machine, raced with a `..` in the path.
  do {
    fd = ::syscall(SYS_openat2, root.get(), path.c_str(), &how, sizeof how);
  } while (fd < 0 && errno == EAGAIN);
  if (fd < 0 && errno != ENOENT && errno != ENOTDIR) refuse_path(path);
  return Descriptor(static_cast<int>(fd));
}

std::optional<std::string> Folder::read(const std::string& path, std::size_t max_bytes) const {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const Descriptor file = open(path, O_RDONLY | O_NONBLOCK);
  if (file.get() < 0) return std::nullopt;
  const std::size_t size = regular_size(file, path);
  if (size > max_bytes) {
    fail(ErrorKind::invalid_params, "{} has {} bytes, and the limit is {}", one_line(path), size, max_bytes);
  }
  std::string bytes(size, '\0');
  const ssize_t count = ::read(file.get(), bytes.data(), size);
  if (count < 0) refuse_path(path);
  bytes.resize(static_cast<std::size_t>(count));
  return bytes;
}

void Folder::write(const std::string& path, std::string_view bytes, unsigned mode) const {
  constexpr int kFlags = O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK;
  Descriptor file = open(path, kFlags, mode);
  if (file.get() < 0) {
    make_folder(parent_of(path));
    file = open(path, kFlags, mode);
  }
  if (file.get() < 0) refuse_path(path);
  regular_size(file, path);
  while (!bytes.empty()) {
    const ssize_t written = ::write(file.get(), bytes.data(), bytes.size());
    if (written < 0) refuse_path(path);
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

void Folder::link(const std::string& path, const std::string& target) const {
  make_folder(parent_of(path));
  const Descriptor parent = open(parent_of(path), O_PATH);
  if (::symlinkat(target.c_str(), parent.get(), last_name(path).c_str()) != 0) refuse_path(path);
}

void Folder::make_folder(const std::string& path) const {
  if (open(path, O_PATH | O_DIRECTORY).get() >= 0) return;
  make_folder(parent_of(path));
  const Descriptor parent = open(parent_of(path), O_PATH);
  if (::mkdirat(parent.get(), last_name(path).c_str(), 0777) != 0) refuse_path(path);
}

std::optional<struct stat> Folder::status(const std::string& path) const {
  struct stat status {};
  if (::fstat(open(path, O_PATH | O_NOFOLLOW).get(), &status) != 0) return std::nullopt;
  return status;
}

void Folder::remove(const std::string& path) const {
  const std::string name = last_name(path);
  if (name.empty() || name == "." || name == "..")
    fail(ErrorKind::invalid_params, "cannot remove {}", one_line(path));
  const Descriptor parent = open(parent_of(path), O_PATH | O_DIRECTORY);
  if (parent.get() < 0 || ::unlinkat(parent.get(), name.c_str(), 0) == 0 || errno == ENOENT) return;
  if (errno != EISDIR) refuse_path(path);
  remove_tree(root_ / path);
}

std::vector<std::string> Folder::list(const std::string& path) const {
  std::vector<std::string> files;
  walk(path, [&files](const std::string& found, const struct stat& status) {
    if (S_ISREG(status.st_mode)) files.push_back(found);
    return true;
  });
  std::ranges::sort(files);
  return files;
}

std::string Folder::resolve(const std::string& path) const {
  const Descriptor found = open(path, O_PATH);
  if (found.get() < 0) return (fs::path(resolve(parent_of(path))) / last_name(path)).lexically_normal();
  return fs::read_symlink(fmt::format("/proc/self/fd/{}", found.get()))
      .lexically_relative(fs::canonical(root_));
}

void Folder::walk(const std::string& path, const Visitor& visit) const {
  const Descriptor top = open(path, O_PATH | O_DIRECTORY);
  struct stat status {};
  if (::fstat(top.get(), &status) != 0) return;
  open_up(AT_FDCWD, fmt::format("/proc/self/fd/{}", top.get()).c_str(), status);
  walk_folder(top.get(), ".", path == "." ? "" : (fs::path(path) / "").string(), visit);
}

std::vector<fs::path> paths_matching(const fs::path& folder, const fs::path& pattern) {
  std::string literal;
  for (const char c : folder.native()) literal += c == '/' ? std::string{c} : std::string{'\\', c};
  glob_t found{};
  ::glob((literal / pattern).c_str(), 0, nullptr, &found);
  std::vector<fs::path> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  ::globfree(&found);
  return paths;
}

void remove_tree(const fs::path& path) {
  std::error_code error;
  fs::remove_all(path, error);
  if (!error) return;
  // These two cope with any permissions and any depth, and follow no link below the path.
  run_process({.argv = {"chmod", "-R", "u+rwx", "--", path}});
  const ProcessResult removed = run_process({.argv = {"rm", "-rf", "--", path}});
  if (!removed.ok()) fail(ErrorKind::internal, "{}", one_line(removed.output));
}

}  // namespace helix::workspace
