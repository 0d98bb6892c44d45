#include "workspace/process/process.hpp"

#include <boost/test/unit_test.hpp>
#include <thread>

#include "protocol/base/text.hpp"
#include "tests/support.hpp"

using namespace helix;
using namespace helix::workspace;

namespace {

Program shell_program(const std::string& script) {
  return {{"bash", "-c", script}, {{"PATH", "/usr/bin:/bin"}}};
}

bool comes_to_an_end(std::string_view pid) {
  const Descriptor watch = watch_process(std::stoi(std::string(pid)));
  return watch.get() < 0 || wait_until_ready(watch.get(), 1, {});
}

}  // namespace

BOOST_AUTO_TEST_SUITE(process)

BOOST_AUTO_TEST_CASE(a_child_gets_only_what_it_is_given) {
  const auto result =
      run_process(shell_program("echo \"[$HOME]\"; cat; tty; ls /proc/$$/fd | sort | xargs; exit 7"));
  BOOST_TEST(result.output.starts_with("[]\nnot a tty\n0 1 2"));
  BOOST_TEST(result.exit_code == 7);
  BOOST_TEST(run_process(shell_program("kill -TERM $$")).exit_code == 143);
  BOOST_TEST(!run_process(shell_program("read -r password </dev/tty")).ok());
}

BOOST_AUTO_TEST_CASE(input_and_errors_are_kept_apart) {
  const auto result = run_process(shell_program("wc -c; echo oops >&2"),
                                  {.input = std::string(1'000'000, 'x'), .separate_errors = true});
  BOOST_TEST(result.output == "1000000\n");
  BOOST_TEST(result.errors == "oops\n");
}

BOOST_AUTO_TEST_CASE(huge_output_keeps_its_start_its_end_and_the_status) {
  const auto result =
      run_process(shell_program("printf start; head -c 300000000 /dev/zero; printf end; exit 3"),
                  {.limits = {.output_bytes = 1000}});
  BOOST_TEST(result.output.starts_with("start"));
  BOOST_TEST(result.output.ends_with("end"));
  BOOST_TEST(result.output.size() < 1100U);
  BOOST_TEST(result.bytes_left_out == 300'000'008U - 1000);
  BOOST_TEST(result.exit_code == 3);
}

BOOST_AUTO_TEST_CASE(a_grandchild_that_holds_the_pipe_is_ended_and_not_waited_for) {
  const auto exited = run_process(shell_program("sleep 600 & echo $!"));
  BOOST_TEST(exited.ok());
  BOOST_TEST(comes_to_an_end(exited.output));
  const auto late = run_process(shell_program("sleep 600 & echo $!; wait"), {.limits = {Millis(500)}});
  BOOST_TEST((late.ending == Ending::timed_out));
  BOOST_TEST(comes_to_an_end(late.output));
}

BOOST_AUTO_TEST_CASE(a_stop_ends_a_command_that_never_stops_printing) {
  std::stop_source source;
  std::jthread stopper;
  const auto start_stopper = [&] { stopper = std::jthread([&] { source.request_stop(); }); };
  const auto result = run_process(shell_program("yes"), {.on_start = start_stopper}, source.get_token());
  BOOST_TEST((result.ending == Ending::stopped));
}

BOOST_AUTO_TEST_CASE(a_missing_program_is_named) {
  BOOST_TEST(error_of([] {
               run_process({.argv = {"no-such-program"}});
             }).starts_with("cannot start no-such-program"));
}

BOOST_AUTO_TEST_CASE(a_piped_child_is_talked_to_and_may_go_away) {
  PipedChild child(shell_program("read -r line; echo \"got $line\""));
  BOOST_TEST(child.write("this\n"));
  BOOST_TEST(child.read() == "got this\n");
  BOOST_TEST(child.read().empty());
  BOOST_TEST(!child.write("more\n"));
}

BOOST_AUTO_TEST_CASE(any_text_survives_shell_quoting) {
  const std::string text = "it's $(a) `b` \"c\"\n\\ *";
  BOOST_TEST(run_process(shell_program("printf %s " + shell_quote(text))).output == text);
}

BOOST_AUTO_TEST_SUITE_END()
