#include <sys/wait.h>
#include <unistd.h>

#include <boost/test/unit_test.hpp>
#include <csignal>

#include "actors/node/shells.hpp"
#include "workspace/process/process.hpp"

using namespace helix;
using namespace helix::actors;

BOOST_AUTO_TEST_CASE(a_throw_inside_an_owner_stops_the_process_and_names_the_cause) {
  workspace::Pipe errors;
  const pid_t child = fork();
  if (child == 0) {
    std::signal(SIGABRT, SIG_DFL);
    std::signal(SIGALRM, SIG_DFL);
    dup2(errors.write.get(), STDERR_FILENO);
    alarm(60);
    const auto system = start_actor_system();
    const auto owners = spawn_owners(*system);
    owners->visit("tree", [] { throw std::out_of_range("no such row"); });
    for (;;) pause();
  }
  errors.write = Descriptor();
  std::string said;
  for (std::string bytes; !(bytes = workspace::read_some(errors.read.get(), {})).empty();) said += bytes;
  int status = 0;
  waitpid(child, &status, 0);
  BOOST_TEST((WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT));
  BOOST_TEST(said.find("the owner of a stream failed: no such row") != std::string::npos, said);
}
