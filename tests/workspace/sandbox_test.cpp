#include <boost/test/unit_test.hpp>

#include "tests/support.hpp"
#include "tests/workspace/fixture.hpp"
#include "workspace/files/scratch.hpp"

using namespace helix;
using namespace helix::workspace;

namespace {

/// A server on this machine's loopback, and on a socket, that answers each line in capitals.
struct EchoService {
  explicit EchoService(const fs::path& socket)
      : child({{"python3", "-uc", R"(
import socketserver as s, sys, threading
class Echo(s.StreamRequestHandler):
    def handle(self): self.wfile.write(self.rfile.read().upper())
threading.Thread(target=s.UnixStreamServer(sys.argv[1], Echo).serve_forever).start()
tcp = s.TCPServer(("127.0.0.1", 0), Echo)
print(tcp.server_address[1], end="")
tcp.serve_forever())",
                socket}}),
        port(child.read()) {}

  static std::string client(const std::string& family, const std::string& address) {
    return "python3 -c " +
           shell_quote(fmt::format(
               "import socket as s; c = s.socket(s.{}); c.connect({}); c.sendall(b'ab' * 500000); "
               "c.shutdown(1); print(c.makefile().read().count('AB'))",
               family, address)) +
           " 2>/dev/null || echo unreachable";
  }
  std::string tcp_client() const { return client("AF_INET", "('localhost', " + port + ")"); }

  PipedChild child;
  std::string port;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(sandbox, UserRepo)

BOOST_AUTO_TEST_CASE(commands_see_the_worktree_at_the_checkouts_path_and_cannot_touch_the_checkout) {
  commit({{"a.txt", "one\n"}});
  const std::string before = digest();
  Workbench bench(*this);
  BOOST_TEST(bench.sh("pwd; echo two > a.txt; echo kept > /tmp/note; echo kept > ~/note") == root.string());
  BOOST_TEST(bench.sh("cat a.txt /tmp/note ~/note") == "two\nkept\nkept");
  BOOST_TEST(*bench.worktree.files().read("a.txt") == "two\n");
  BOOST_TEST(bench.sh("touch /usr/x /etc/x /x 2>&1 | grep -c Read-only") == "3");
  BOOST_TEST(bench.sh("grep CapEff /proc/self/status") == "CapEff:\t0000000000000000");
  BOOST_TEST(digest() == before);
}

BOOST_AUTO_TEST_CASE(toolchains_are_shown_and_credentials_are_not) {
  commit({});
  for (const char* path :
       {".ssh/id", ".cargo/credentials.toml", ".m2/settings.xml", ".npmrc", "other/.env", "other/.git/config",
        "other/lib/x", "kit/.npmrc", ".local/share/helix/server.json"}) {
    write_file(home / path, "SECRET\n");
  }
  for (const char* path :
       {".cargo/registry/a", ".m2/repository/b", "go/pkg/mod/c", "kit/lib/d", "pipx/lib/e"}) {
    write_file(home / path, "ok\n");
  }
  sh("cd; mkdir -p .cargo/bin .local/bin other/bin kit/bin pipx/bin; echo 'cat ~/pipx/lib/e' > pipx/bin/tool;"
     "chmod +x pipx/bin/tool; ln -s ~/pipx/bin/tool .local/bin/");
  env["PATH"] += fmt::format(":{0}:{0}/.cargo/bin:{0}/.local/bin:{0}/other/bin:{0}/kit/bin", home.string());
  env["PYTHONPATH"] = home / ".local/share";
  env["OPENAI_API_KEY"] = "SECRET";
  Workbench bench(*this);
  BOOST_TEST(bench.sh("tool; cd; cat .cargo/registry/a .m2/repository/b go/pkg/mod/c kit/lib/d") ==
             "ok\nok\nok\nok\nok");
  BOOST_TEST(bench.sh("env | grep SECRET; grep -rsl SECRET ~; cat /etc/shadow 2>/dev/null") == "");
  BOOST_TEST(bench.sh("echo changed > ~/.cargo/registry/a && echo written") == "written");
  BOOST_TEST(read_file(home / ".cargo/registry/a") == "ok\n");
}

BOOST_AUTO_TEST_CASE(the_data_folder_stays_hidden_inside_a_granted_folder) {
  commit({});
  write_file(data / "server.json", "SECRET");
  write_file(home / ".local/wanted", "ok");
  BOOST_TEST(Workbench(*this, {.mounts = {"~/.local"}}).sh("grep -rl SECRET ~; cat ~/.local/wanted") == "ok");
}

BOOST_AUTO_TEST_CASE(git_works_inside_and_reveals_no_remote) {
  commit({{"a.txt", "one\n"}}, "First");
  sh("git tag -a v1 -m v1; git remote add origin https://me:SECRET@example.com/a.git");
  Workbench bench(*this);
  BOOST_TEST(bench.sh("git status --short; git log --format=%s; git describe; git remote -v") == "First\nv1");
  BOOST_TEST(
      bench.sh("echo two > a.txt; git commit -qam Second; git status --short; git log -1 --format=%s") ==
      "Second");
  bench.sh("rm -rf .git/*; echo broken > .git/HEAD");
  BOOST_TEST(*mirror().read(bench.worktree.snapshot("Attempt"), "a.txt") == "two\n");
}

BOOST_AUTO_TEST_CASE(an_editable_install_imports_the_worktrees_code) {
  commit({{"src/shop.py", "NAME = 'committed'\n"}, {".gitignore", ".venv\n"}});
  sh("python3 -m venv --without-pip .venv; echo \"$PWD/src\" > \"$(echo "
     ".venv/lib/*/site-packages)/shop.pth\"");
  Workbench bench(*this);
  const std::string show = "; python -c 'import shop; print(shop.NAME)'";
  BOOST_TEST(bench.sh("true" + show) == "committed");
  BOOST_TEST(bench.sh("sed -i s/committed/candidate/ src/shop.py" + show) == "candidate");
}

BOOST_AUTO_TEST_CASE(validation_sees_dependencies_but_nothing_that_the_attempt_did_to_them) {
  commit({{"pkg/index.js", ""}, {".gitignore", "node_modules/\nbuild/\n.env\n"}});
  for (const char* path : {"pkg/node_modules/dep.js", "build/stale", ".env"})
    write_file(root / path, "user's\n");
  const std::string before = digest();
  Workbench bench(*this, {.files = {".env"}});
  bench.sh(
      "echo tampered | tee pkg/node_modules/dep.js .env ~/cache /tmp/cache; rm .gitignore; echo 1 > new");
  BOOST_TEST(bench.sh("cat pkg/node_modules/dep.js; ls") == "tampered\nnew\npkg");
  const std::string result = bench.worktree.snapshot("Attempt");
  BOOST_TEST(mirror().changes(bench.start.commit, result).size() == 2U);
  bench.reopen(result, SandboxMode::fresh);
  BOOST_TEST(bench.sh("cat pkg/node_modules/dep.js .env; cat ~/cache /tmp/cache 2>/dev/null; ls") ==
             "user's\nuser's\nnew\npkg");
  BOOST_TEST(digest() == before);
}

BOOST_AUTO_TEST_CASE(a_link_in_place_of_a_mount_point_leads_nowhere) {
  commit({{"pkg/index.js", ""}});
  write_file(root / "pkg/node_modules/dep.js", "");
  Workbench bench(*this);
  bench.sh("mv pkg moved; ln -s " + shell_quote("/oldroot" + home.string()) + " pkg");
  BOOST_TEST(bench.sh("echo running") == "running");
  BOOST_TEST(!fs::exists(home / "node_modules"));
}

BOOST_AUTO_TEST_CASE(submodules_are_supplied_as_the_checkout_has_them) {
  sh("git init -q ../lib; cd ../lib; echo lib > lib.txt; git add .; git commit -qm Lib");
  sh("git submodule -q add ../lib third/lib");
  commit({});
  Workbench bench(*this);
  BOOST_TEST(bench.sh("cat third/lib/lib.txt; git status --short; git diff") == "lib");
  BOOST_TEST(bench.worktree.snapshot("Nothing") == bench.start.commit);
}

BOOST_AUTO_TEST_CASE(what_setup_installs_is_seen_later_and_never_committed) {
  commit({{"a.txt", "one\n"}});
  write_file(root / "node_modules/old.js", "old\n");
  write_file(root / "node_modules/gone.js", "");
  write_file(home / ".m2/repository/old.jar", "old\n");
  const std::string before = digest();
  Workbench bench(*this);
  const std::string unset = bench.factory.fingerprint();
  BOOST_TEST(!bench.factory.setup(bench.worktree, {.script = "echo half > failed; false"}).ok());
  BOOST_TEST(bench.factory.fingerprint() == unset);
  const std::string script =
      "mkdir -p libs build ~/.tools; rm node_modules/gone.js; echo new | tee libs/x build/x generated.h "
      "node_modules/new.js ~/.tools/x ~/.m2/repository/new.jar";
  BOOST_TEST(bench.factory.setup(bench.worktree, {.script = script}).ok());
  BOOST_TEST(bench.factory.fingerprint() != unset);
  bench.reopen(bench.start.commit, SandboxMode::fresh);
  BOOST_TEST(bench.sh("echo * node_modules/*") ==
             "a.txt generated.h libs node_modules node_modules/new.js node_modules/old.js");
  BOOST_TEST(bench.sh("cat libs/x ~/.tools/x ~/.m2/repository/*") == "new\nnew\nnew\nold");
  BOOST_TEST(bench.worktree.snapshot("Nothing") == bench.start.commit);
  BOOST_TEST(digest() == before);
}

BOOST_AUTO_TEST_CASE(setup_works_when_a_package_cache_lies_inside_the_checkout) {
  commit({{".gitignore", ".cargo\n"}});
  write_file(root / ".cargo/registry/old", "old\n");
  env["CARGO_HOME"] = root / ".cargo";
  const std::string before = digest();
  Workbench bench(*this);
  const std::string script = "mkdir -p .cargo/registry; echo new > .cargo/registry/new";
  BOOST_TEST(bench.factory.setup(bench.worktree, {.script = script}).ok());
  bench.reopen(bench.start.commit, SandboxMode::fresh);
  BOOST_TEST(bench.sh("cat .cargo/registry/new") == "new");
  BOOST_TEST(digest() == before);
}

BOOST_AUTO_TEST_CASE(the_fingerprint_follows_installed_packages) {
  commit({});
  sh("mkdir -p .venv/lib/python3.11/site-packages; touch .venv/pyvenv.cfg; touch -d 2001-01-01 "
     ".venv/lib/*/*");
  const auto fingerprint = [this] { return SandboxFactory(checkout(), {data, env}).fingerprint(); };
  const std::string before = fingerprint();
  sh("touch .venv/lib/python3.11/site-packages/new.py");
  BOOST_TEST(fingerprint() != before);
}

BOOST_AUTO_TEST_CASE(a_service_is_reachable_only_when_granted) {
  commit({});
  const fs::path socket = folder.path() / "db.sock";
  const EchoService service(socket);
  const std::string both =
      service.tcp_client() + "; " + EchoService::client("AF_UNIX", "'" + socket.string() + "'");
  BOOST_TEST(Workbench(*this).sh(both) == "unreachable\nunreachable");
  BOOST_TEST(Workbench(*this, {.services = {service.port, socket}}).sh(both) == "500000\n500000");
  BOOST_TEST(Workbench(*this, {.network = Network::always}).sh(service.tcp_client()) == "500000");

  Workbench bench(*this, {.network = Network::setup});
  BOOST_TEST(bench.sh(service.tcp_client()) == "unreachable");
  BOOST_TEST(bench.factory.setup(bench.worktree, {.script = service.tcp_client()}).output == "500000\n");
}

BOOST_AUTO_TEST_CASE(granted_secrets_are_usable_and_masked) {
  commit({});
  env.insert(
      {{"APP_TOKEN", "abcdef123"}, {"APP_MODE", "development"}, {"DATABASE_URL", "pg://me:hunter22@db/x"}});
  Workbench bench(*this, {.env = {"APP_*", "DATABASE_URL"}});
  BOOST_TEST(bench.sh("echo $APP_TOKEN ${#APP_TOKEN} $APP_MODE $DATABASE_URL") ==
             "[secret] 9 development pg://me:[secret]@db/x");
}

BOOST_AUTO_TEST_CASE(a_grant_that_names_nothing_is_refused) {
  commit({});
  const auto refusal = [this](const Grants& grants) {
    return error_of([&] { SandboxFactory(checkout(), {data, env, grants}); });
  };
  BOOST_TEST(refusal({.mounts = {"~/absent"}}).starts_with("the granted path '~/absent'"));
  BOOST_TEST(refusal({.files = {"../.gitconfig"}}).starts_with("the granted file '../.gitconfig'"));
  BOOST_TEST(refusal({.services = {"db:99999"}}).starts_with("the service 'db:99999'"));
}

BOOST_AUTO_TEST_CASE(no_process_outlives_its_command) {
  commit({});
  Workbench bench(*this);
  const std::string daemon = "exec 9> held; flock 9; setsid sleep 600 & ";
  BOOST_TEST(bench.sandbox.run({.script = daemon}).ok());
  BOOST_TEST(try_lock(bench.worktree.path() / "held").has_value());
  BOOST_TEST((bench.sandbox.run({.script = daemon + "sleep 600", .limits = {Millis(500)}}).ending ==
              Ending::timed_out));
  BOOST_TEST(try_lock(bench.worktree.path() / "held").has_value());
}

BOOST_AUTO_TEST_CASE(a_scratch_sandbox_takes_inputs_and_gives_reports) {
  fs::path place;
  {
    Sandbox box({data, env});
    place = box.files().path();
    box.inputs().write("given", "x");
    const auto result =
        box.run({.script = "ls -A; cp $IN/given $OUT/copy; ln -s /etc/passwd $OUT/link; echo y > $IN/given",
                 .env = {{"IN", box.inputs_path()}, {"OUT", box.reports_path()}}});
    BOOST_TEST(result.output.ends_with("Read-only file system\n"));
    BOOST_TEST(*box.reports().read("copy") == "x");
    BOOST_TEST(error_of([&] { box.reports().read("link"); }).ends_with("leads outside the working folder"));
  }
  BOOST_TEST(!fs::exists(place));
}

BOOST_AUTO_TEST_CASE(without_a_sandbox_git_and_dependencies_still_work) {
  commit({{"a.txt", "one\n"}}, "First");
  write_file(root / "node_modules/dep.js", "dep\n");
  env["OPENAI_API_KEY"] = "SECRET";
  Workbench bench(*this, {}, true);
  BOOST_TEST(
      bench.sh("cat node_modules/dep.js; git log --format=%s; echo $OPENAI_API_KEY; echo two > a.txt") ==
      "dep\nFirst");
  BOOST_TEST(mirror().changes(bench.start.commit, bench.worktree.snapshot("Attempt")).size() == 1U);
  bench.worktree.reset(bench.start.commit);
  BOOST_TEST(read_file(root / "node_modules/dep.js") == "dep\n");
}

BOOST_AUTO_TEST_SUITE_END()
