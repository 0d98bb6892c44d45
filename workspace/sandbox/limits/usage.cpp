#include "workspace/sandbox/limits/usage.hpp"

#include <fcntl.h>
#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <memory>

#include "protocol/base/text.hpp"
#include "workspace/sandbox/limits/cgroup.hpp"

namespace helix::workspace {
namespace {

std::uint64_t leading_number(std::string_view text) {
  std::uint64_t number = 0;
  text = trim(text);
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

std::uint64_t page_bytes() { return static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE)); }

}  // namespace

std::string read_kernel_file(const fs::path& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 4096> block;
  for (ssize_t count = 0; (count = ::read(file.get(), block.data(), block.size())) > 0;)
    text.append(block.data(), static_cast<std::size_t>(count));
  return text;
}

std::uint64_t number_after(std::string_view lines, std::string_view label) {
  for (const std::string_view line : split(lines, '\n')) {
    if (line.starts_with(label)) return leading_number(line.substr(label.size()));
  }
  return 0;
}

std::vector<ProcessUsage> process_tree(pid_t leader) {
  // Counted from the field after the program's name, which may itself hold spaces and brackets.
  constexpr std::size_t kState = 0, kParent = 1, kSession = 3, kFirstTime = 11, kThreads = 17, kResident = 21;
  std::vector<ProcessUsage> tree;
  std::multimap<pid_t, ProcessUsage> others;  // by parent
  std::error_code unreadable;
  for (fs::directory_iterator entry("/proc", unreadable); entry != fs::directory_iterator();
       entry.increment(unreadable)) {
    const auto pid = static_cast<pid_t>(leading_number(entry->path().filename().native()));
    if (pid == 0) continue;
    const std::string status = read_kernel_file(entry->path() / "stat");
    const auto name_end = status.rfind(") ");
    if (name_end == std::string::npos) continue;
    const auto fields = split(std::string_view(status).substr(name_end + 2), ' ');
    if (fields.size() <= kResident) continue;
    ProcessUsage usage{.pid = pid,
                       .threads = static_cast<int>(leading_number(fields[kThreads])),
                       .resident_bytes = leading_number(fields[kResident]) * page_bytes(),
                       .is_running = fields[kState] == "R" || fields[kState] == "D"};
    for (std::size_t at = kFirstTime; at < kFirstTime + 4; ++at)
      usage.processor_ticks += leading_number(fields[at]);
    if (static_cast<pid_t>(leading_number(fields[kSession])) == leader) {
      tree.push_back(usage);
    } else {
      others.emplace(leading_number(fields[kParent]), usage);
    }
  }
  for (std::size_t next = 0; next < tree.size(); ++next) {
    while (const auto child = others.extract(tree[next].pid)) tree.push_back(child.mapped());
  }
  return tree;
}

MemoryUsage exact_memory(const std::vector<ProcessUsage>& processes) {
  MemoryUsage usage;
  for (const ProcessUsage& process : processes) {
    const std::string sums = read_kernel_file(fmt::format("/proc/{}/smaps_rollup", process.pid));
    if (sums.find("Pss_Anon:") != std::string::npos) {
      usage.own_bytes += (number_after(sums, "Pss_Anon:") + number_after(sums, "SwapPss:")) << 10;
      usage.shared_bytes += number_after(sums, "Pss_Shmem:") << 10;
    } else {
      // A process can keep that file to itself, but not this one.
      usage.own_bytes +=
          number_after(read_kernel_file(fmt::format("/proc/{}/status", process.pid)), "RssAnon:") << 10;
    }
  }
  return usage;
}

std::uint64_t machine_memory_bytes() {
  std::uint64_t bytes = static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES)) * page_bytes();
  std::vector<fs::path> limits{"/sys/fs/cgroup/memory/memory.limit_in_bytes"};
  for (fs::path group = own_cgroup().value_or("/"); group.has_relative_path(); group = group.parent_path())
    limits.push_back(group / "memory.max");
  for (const fs::path& file : limits) {
    if (const std::uint64_t limit = leading_number(read_kernel_file(file)); limit > 0)
      bytes = std::min(bytes, limit);
  }
  return bytes;
}

std::uint64_t disk_bytes(const std::vector<fs::path>& folders) {
  constexpr std::uint64_t kBytesOfName = 4096;
  constexpr std::uint64_t kStatBlockBytes = 512;
  std::vector<char*> roots;
  roots.reserve(folders.size() + 1);
  for (const fs::path& folder : folders) roots.push_back(const_cast<char*>(folder.c_str()));
  roots.push_back(nullptr);
  // Unlike `Folder::walk`, it changes no permissions under a running command, and goes on past what vanishes.
  const std::unique_ptr<FTS, int (*)(FTS*)> walk(
      ::fts_open(roots.data(), FTS_PHYSICAL | FTS_NOCHDIR, nullptr), ::fts_close);
  std::uint64_t bytes = 0;
  while (const FTSENT* entry = walk ? ::fts_read(walk.get()) : nullptr) {
    const struct stat& status = *entry->fts_statp;
    if (entry->fts_info == FTS_DP) continue;
    const std::uint64_t blocks =
        entry->fts_info == FTS_F ? status.st_blocks / std::max<nlink_t>(status.st_nlink, 1) : 0;
    bytes += std::max(blocks * kStatBlockBytes, kBytesOfName);
  }
  return bytes;
}

}  // namespace helix::workspace
