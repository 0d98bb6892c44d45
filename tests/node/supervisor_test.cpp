#include "node/supervisor.hpp"

#include <sys/wait.h>
#include <unistd.h>
#include <boost/test/unit_test.hpp>
#include <csignal>

#include "actors/system/shell.hpp"
#include "workspace/process/process.hpp"

using namespace helix;
using namespace helix::node;

namespace {

struct Throw {};
struct Quit {};

struct Owner final : Shell {
  explicit Owner(caf::actor_config& config) : Shell(config, "the owner of a stream") {}
  caf::behavior make_behavior() override { return handling<Throw, Quit>(this); }
  static void handle(Throw /*asked*/) { throw std::out_of_range("no such row"); }
  void handle(Quit /*asked*/) { quit(); }
};

/// What a process says whose supervised actor gets this message. It must have been aborted.
std::string last_words(const auto& message) {
  workspace::Pipe errors;
  const pid_t child = fork();
  if (child == 0) {
    std::signal(SIGABRT, SIG_DFL);
    std::signal(SIGALRM, SIG_DFL);
    dup2(errors.write.get(), STDERR_FILENO);
    alarm(60);
    ActorSystem system(ActorSystem::Kind::local);
    Address<Throw, Quit> address;
    spawn_fixed<Owner>(system, address);
    supervise(system);
    address.send(message);
    for (;;) pause();
  }
  errors.write = Descriptor();
  std::string said;
  for (std::string bytes; !(bytes = workspace::read_some(errors.read.get(), {})).empty();) said += bytes;
  int status = 0;
  waitpid(child, &status, 0);
  BOOST_TEST((WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT));
  return said;
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_throw_inside_an_owner_stops_the_process_and_names_the_cause) {
  const std::string said = last_words(Throw{});
  BOOST_TEST(said.find("the owner of a stream failed: no such row") != std::string::npos, said);
}

BOOST_AUTO_TEST_CASE(a_fixed_actor_that_ends_stops_the_process) {
  const std::string said = last_words(Quit{});
  BOOST_TEST(said.find("the owner of a stream has ended") != std::string::npos, said);
}
