// Helix's own cost for one attempt on a large repository, beside that of one `git worktree add`.
// Usage: bench_workspace_overhead [FILES]. Exits 1 if the cost is over half of git's.

#include <algorithm>
#include <random>

#include "workspace/git/transfer.hpp"
#include "workspace/sandbox/sandbox.hpp"

using namespace helix;
using namespace helix::workspace;

namespace {

constexpr int kRounds = 7;
constexpr int kEditedFiles = 20;
constexpr std::size_t kFileBytes = 4096;

std::string path_of(int file) { return fmt::format("pkg{}/mod{}/file{}.txt", file / 500, file / 25, file); }

void make_repository(const fs::path& root, int files) {
  std::mt19937 random(1);
  std::string text(kFileBytes, ' ');
  for (int file = 0; file < files; ++file) {
    for (char& c : text) c = "abcdefg \n"[random() % 9];
    write_file(root / path_of(file), text);
  }
  const std::string script =
      "git init -q; git add -A; git -c gc.auto=0 -c user.name=B -c user.email=b@example.com commit -qm Files;"
      "git -c pack.window=0 gc -q";
  const ProcessResult made = run_process({{"sh", "-ec", script}, {}, root});
  if (!made.ok()) fail(ErrorKind::internal, "{}", made.output);
  write_file(root / "node_modules/dep/index.js", "");
}

class Stopwatch {
 public:
  /// Books the time since the last lap.
  void lap(const std::string& name) {
    const auto now = std::chrono::steady_clock::now();
    laps_[name].push_back(std::chrono::duration<double, std::milli>(now - std::exchange(last_, now)).count());
  }

  /// Prints and gives the median.
  double report(const std::string& name) {
    std::vector<double>& laps = laps_.at(name);
    std::ranges::sort(laps);
    fmt::print("{:<30}{:>8.0f} ms\n", name, laps[laps.size() / 2]);
    return laps[laps.size() / 2];
  }

 private:
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
  std::map<std::string, std::vector<double>> laps_;
};

}  // namespace

int main(int argc, char** argv) {
  const int files = argc > 1 ? std::stoi(argv[1]) : 20'000;
  const TempDir folder;
  const fs::path data = folder.path() / "data";
  make_repository(folder.path() / "repo", files);
  std::string edit = "tee -a new.txt";
  for (int file = 0; file < kEditedFiles; ++file) edit += ' ' + path_of(file * (files / kEditedFiles));

  Stopwatch watch;
  const Checkout checkout(folder.path() / "repo", current_env());
  const Mirror mirror(data, checkout.root());
  const std::string start = import_start(checkout, mirror, std::nullopt).commit;
  { const Worktree first(mirror, start); }
  watch.lap("once: mirror, first worktree");
  import_start(checkout, mirror, std::nullopt);
  const SandboxFactory factory(checkout, {data, current_env()});
  watch.lap("each mission: import, survey");

  for (int round = 0; round < kRounds; ++round) {
    checkout.git({"worktree", "add", "--quiet", "--detach", folder.path() / std::to_string(round)});
    watch.lap("git worktree add");
    // Otherwise the attempt's own syncs would pay for writing git's files out.
    run_process({.argv = {"sync", "--file-system", folder.path()}});
    watch.lap("idle");
    Worktree worktree(mirror, start);
    watch.lap("take a worktree");
    const ProcessResult edited = factory.open(worktree, SandboxMode::attempt)
                                     .run({.script = fmt::format("echo {} | {}", round, edit)});
    if (!edited.ok()) fail(ErrorKind::internal, "{}", edited.output);
    watch.lap("sandbox and one command");
    mirror.keep("bench", worktree.snapshot("Attempt"));
    watch.lap("commit");
    worktree.reset(start);
    watch.lap("roll back");
  }

  fmt::print("{} files of {} bytes, {} edited, medians of {} rounds\n", files, kFileBytes, kEditedFiles,
             kRounds);
  watch.report("once: mirror, first worktree");
  watch.report("each mission: import, survey");
  double overhead = 0;
  for (const char* step : {"take a worktree", "sandbox and one command", "commit", "roll back"})
    overhead += watch.report(step);
  const double ratio = overhead / watch.report("git worktree add");
  fmt::print("an attempt costs {:.0f} ms, {:.2f} of git's time\n", overhead, ratio);
  return ratio < 0.5 ? 0 : 1;
}
