#include <sys/xattr.h>
#include <unistd.h>

#include <boost/test/unit_test.hpp>

#include "tests/workspace/fixture.hpp"
#include "workspace/sandbox/bubblewrap.hpp"
#include "workspace/sandbox/limits/cgroup.hpp"

using namespace helix;
using namespace helix::workspace;

namespace {

struct LimitedSandbox : UserRepo {
  Sandbox open(SandboxLimits limits, Grants grants = {}, bool unsandboxed = false) const {
    return Sandbox({data, env, std::move(grants), unsandboxed, limits});
  }

  /// Which limit a script passes. One that should pass a limit sleeps afterwards, until it is stopped.
  static std::string overrun_of(Sandbox& sandbox, const std::string& script) {
    const ProcessResult result = sandbox.run({.script = script, .limits = {std::chrono::minutes(2)}});
    BOOST_TEST(result.ok() == result.overrun.empty(), result.output);
    BOOST_TEST(result.output.find(result.overrun) != std::string::npos);
    return result.overrun;
  }

  static std::string python(const std::string& code) {
    return "python3 -c " + shell_quote("import mmap, os, threading, time\n" + code);
  }
};

const std::string kOverMemory = "it used more than 100 MiB of memory (`sandbox.memory_mb`)";
const std::string kOverProcesses = "it had more than 30 processes and threads (`sandbox.processes`)";
const std::string kOverDisk = "its files take more than 10 MiB of disk (`sandbox.disk_mb`)";

}  // namespace

BOOST_FIXTURE_TEST_SUITE(limits, LimitedSandbox)

BOOST_AUTO_TEST_CASE(the_memory_of_all_processes_counts_together_with_files_in_memory) {
  Sandbox sandbox = open({.memory_mb = 100});
  const std::string part = python("held = b'x' * (45 << 20); time.sleep(600)");
  BOOST_TEST(overrun_of(sandbox, fmt::format("(setsid {0} &); {0} & {0}", part)) == kOverMemory);
  BOOST_TEST(overrun_of(sandbox, "head -c 120M /dev/zero > /dev/shm/a; sleep 600") == kOverMemory);
  BOOST_TEST(overrun_of(sandbox, "true").empty());

  Sandbox unconfined = open({.memory_mb = 100}, {}, true);
  BOOST_TEST(overrun_of(unconfined, python("held = b'x' * (120 << 20); time.sleep(600)")) == kOverMemory);
}

BOOST_AUTO_TEST_CASE(writes_that_are_thrown_away_count_as_memory) {
  fs::create_directories(home / "cache");
  Sandbox sandbox = open({.memory_mb = 100}, {.mounts = {"~/cache"}});
  if (!has_overlays(fs::canonical(data))) return;
  BOOST_TEST(overrun_of(sandbox, "head -c 120M /dev/zero > ~/cache/a; sleep 600") == kOverMemory);
}

BOOST_AUTO_TEST_CASE(reserved_addresses_and_pages_that_processes_share_are_not_held_against_them) {
  Sandbox sandbox = open({.memory_mb = 100});
  BOOST_TEST(
      overrun_of(sandbox, python("space = mmap.mmap(-1, 64 << 30, mmap.MAP_PRIVATE, 0); time.sleep(0.5)")) ==
      "");
  BOOST_TEST(overrun_of(sandbox, python("held = b'x' * (50 << 20); os.fork(); os.fork(); time.sleep(0.7)")) ==
             "");
}

BOOST_AUTO_TEST_CASE(processes_and_threads_count_alike) {
  Sandbox sandbox = open({.processes = 30});
  BOOST_TEST(overrun_of(sandbox, "for n in $(seq 40); do (setsid sleep 600 &); done; sleep 600") ==
             kOverProcesses);
  BOOST_TEST(
      overrun_of(sandbox,
                 python("for n in range(40): threading.Thread(target=time.sleep, args=[600]).start()")) ==
      kOverProcesses);
  BOOST_TEST(overrun_of(sandbox, "for n in $(seq 200); do /bin/true; done") == "");
}

BOOST_AUTO_TEST_CASE(files_count_across_folders_and_commands_and_can_still_be_removed) {
  Sandbox sandbox = open({.disk_mb = 10});
  BOOST_TEST(overrun_of(sandbox, "head -c 4M /dev/zero | tee a > /tmp/a; truncate -s 1G sparse") == "");
  BOOST_TEST(overrun_of(sandbox, "head -c 4M /dev/zero > ~/a; sleep 600") == kOverDisk);
  BOOST_TEST(overrun_of(sandbox, "sleep 0.3; rm ~/a /tmp/a") == "");
  BOOST_TEST(overrun_of(sandbox, "mkdir many; cd many; seq 4000 | xargs touch; sleep 600") == kOverDisk);
}

BOOST_AUTO_TEST_CASE(a_cgroup_that_is_shared_or_lacks_a_controller_is_left_alone) {
  const fs::path group = folder.path() / "service";
  const std::string pid = std::to_string(getpid()) + '\n';
  const auto offer = [&](const std::string& controllers, const std::string& processes) {
    write_file(group / "cgroup.controllers", controllers);
    write_file(group / "cgroup.procs", processes);
    setxattr(group.c_str(), "user.delegate", "1", 1, 0);
    return take_over_cgroup(group);
  };
  BOOST_TEST(!offer("cpu memory pids\n", "1\n" + pid));
  BOOST_TEST(!offer("cpu pids\n", pid));
  // A plain folder does not give a new one its control files, so the move fails and must be undone.
  BOOST_TEST(!offer("cpu memory pids\n", pid));
  BOOST_TEST(!fs::exists(group / "helix-server"));
}

BOOST_AUTO_TEST_SUITE_END()
