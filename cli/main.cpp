#include "cli/parser.hpp"
#include "cli/short_ids.hpp"
#include "cli/terminal.hpp"
#include "protocol/base/error.hpp"

namespace helix::cli {
namespace {

bool asks_for_help(std::string_view word) { return word == "help" || word == "--help" || word == "-h"; }

Styled help_about(const Commands& commands, Words words) {
  if (words.empty() || asks_for_help(words.front())) return overview(commands);
  if (const Subcommand* command = take_command(commands, words)) return help_of(*command);
  if (words.size() > 1 || !is_group(commands, words.front())) refuse_command(commands, words);
  return overview(commands, words.front());
}

int dispatch(Words words) {
  const Commands commands = all_commands();
  const auto answer = [](const Styled& text) {
    write_lines(stdout, text);
    return 0;
  };
  if (words.empty()) {
    write_lines(stderr, overview(commands));
    return kUsageError;
  }
  if (words.front() == "--version") return answer("helix " HELIX_VERSION);
  if (words.front() == kCompleteWord) return answer(complete(commands, words.subspan(1)));
  if (asks_for_help(words.front())) return answer(help_about(commands, words.subspan(1)));

  const Subcommand* command = take_command(commands, words);
  if (command == nullptr && words.size() > 1 && asks_for_help(words[1]))
    return answer(help_about(commands, words.first(1)));
  if (command == nullptr) refuse_command(commands, words);
  std::optional<Invocation> invocation = parse_arguments(*command, words);
  if (!invocation) return answer(help_of(*command));
  expand_short_ids(*command, *invocation);
  return command->run(*invocation);
}

}  // namespace
}  // namespace helix::cli

/// jemalloc's settings. Without its own thread, it returns no freed memory while the server is idle. With a
/// threshold, it would return each large buffer at once, and the next would have to be paged in anew.
extern "C" const char* const malloc_conf;
const char* const malloc_conf =
    "background_thread:true,max_background_threads:1,dirty_decay_ms:1000,oversize_threshold:0";

int main(int argc, char** argv) {
  using namespace helix;
  const auto outcome = try_result([&] {
    const std::vector<std::string> words(argv + 1, argv + argc);
    const int code = cli::dispatch(words);
    cli::check_output();
    return code;
  });
  if (outcome.ok()) return outcome.value();
  cli::complain(outcome.error().what());
  return outcome.error().kind() == ErrorKind::invalid_params ? cli::kUsageError : 1;
}
