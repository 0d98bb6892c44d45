#include "cli/parser.hpp"

#include <algorithm>
#include <set>

#include "cli/client.hpp"
#include "protocol/base/text.hpp"

namespace helix {
extern const std::string_view kBashCompletion;
extern const std::string_view kZshCompletion;
extern const std::string_view kFishCompletion;
}  // namespace helix

namespace helix::cli {
namespace {

constexpr std::size_t kMaxOffered = 50;

/// Collects the candidates that begin as the word does.
class Offers {
 public:
  explicit Offers(std::string_view typed) : typed_(typed) {}

  void add(std::string_view word, std::string_view description = {}) {
    if (!word.starts_with(typed_) || !seen_.emplace(word).second) return;
    lines_ += fmt::format("{}{}{}\n", word, description.empty() ? "" : "\t", one_line(description, 70));
  }
  const std::string& lines() const { return lines_; }

 private:
  std::string_view typed_;
  std::set<std::string> seen_;
  std::string lines_;
};

void offer_commands(const Commands& commands, Words before, Offers& offers) {
  for (const Subcommand& command : commands) {
    const auto name = split(command.name, ' ');
    if (before.size() < name.size() && std::ranges::equal(before, std::span(name).first(before.size())))
      offers.add(name[before.size()], before.size() + 1 == name.size() ? command.summary : command.section);
  }
}

void offer_records(const Invocation& invocation, std::string_view kind, Offers& offers) {
  if (!invocation.has("--url") && !fs::exists(invocation.data_folder() / "server.json")) return;
  const auto each_of = [&](std::string_view method, const Json& params, std::string_view description,
                           std::string_view dropped = {}) {
    for (const Json& json :
         Client(invocation, Client::Need::running_server).list(method, params, kMaxOffered)) {
      const JsonDoc item(json);
      const std::string_view id = item["id"].view();
      offers.add(id.substr(id.starts_with(dropped) ? dropped.size() : 0), item[description].view());
    }
  };
  if (kind == "RUN") each_of("run.list", Json::empty_object(), "goal");
  if (kind == "HOLD") each_of("hold.list", json_object("state", "pending"), "tool_name");
  if (kind == "ARTIFACT") each_of("artifact.list", Json::empty_object(), "name");
  if (kind == "AGENT") each_of("agent.list", Json::empty_object(), "name", "agt_");
}

/// The words of a command that lie before the cursor, read leniently.
struct Typed {
  std::map<std::string, std::vector<std::string>> values;
  const Parameter* awaiting = nullptr;  ///< the option whose value comes next

  Typed(const std::vector<Parameter>& parameters, Words words) {
    for (const std::string& word : words) {
      // Bash makes three words of `--data=x`.
      if (word == "=") continue;
      if (awaiting != nullptr) {
        values[std::exchange(awaiting, nullptr)->name] = {word};
      } else if (word.starts_with('-')) {
        take_option(parameters, word);
      } else if (const Parameter* argument = next_argument(parameters)) {
        values[argument->name] = {word};
      }
    }
  }

  void take_option(const std::vector<Parameter>& parameters, std::string_view word) {
    const std::size_t equals = word.find('=');
    for (const Parameter& each : parameters) {
      if (each.kind == Parameter::Kind::flag ||
          std::ranges::count(split(each.name, ','), word.substr(0, equals)) == 0)
        continue;
      if (equals == std::string_view::npos) awaiting = &each;
      if (equals != std::string_view::npos) values[each.name] = {std::string(word.substr(equals + 1))};
    }
  }

  const Parameter* next_argument(const std::vector<Parameter>& parameters) const {
    const auto found = std::ranges::find_if(parameters, [&](const Parameter& each) {
      return !each.is_option() && (each.kind == Parameter::Kind::list || !values.contains(each.name));
    });
    return found == parameters.end() ? nullptr : &*found;
  }
};

int print_script(const Invocation& invocation) {
  const std::map<std::string, std::string_view> scripts{
      {"bash", kBashCompletion}, {"zsh", kZshCompletion}, {"fish", kFishCompletion}};
  const auto script = scripts.find(invocation.text("SHELL"));
  if (script == scripts.end()) fail(ErrorKind::invalid_params, "SHELL must be bash, zsh or fish");
  invocation.print(json_object("script", script->second), script->second);
  return 0;
}

}  // namespace

std::string complete(const Commands& commands, Words words) {
  if (words.empty()) return "";
  Offers offers(words.back());
  Words before = words.first(words.size() - 1);
  if (!before.empty() && before.front() == "help") {
    offer_commands(commands, before.subspan(1), offers);
    return offers.lines();
  }
  const Subcommand* command = take_command(commands, before);
  if (command == nullptr) {
    offer_commands(commands, before, offers);
    if (before.empty()) offers.add("help", "Show a command's options and an example");
    return offers.lines();
  }

  const std::vector<Parameter> parameters = parameters_of(*command);
  const Typed typed(parameters, before);
  const Parameter* wanted = typed.awaiting;
  if (wanted == nullptr && !words.back().starts_with('-')) wanted = typed.next_argument(parameters);
  if (wanted == nullptr) {
    for (const Parameter& each : parameters) {
      if (each.is_option()) offers.add(each.long_name(), each.help);
    }
    return offers.lines();
  }
  if (wanted->takes() == "FILE") return ":files";
  if (wanted->takes() == "DIR") return ":folders";
  if (const auto choices = split(wanted->takes(), '|'); choices.size() > 1) {
    for (const std::string_view choice : choices) offers.add(choice);
  }
  // A server that refuses or has gone leaves nothing to offer.
  try_result([&] { offer_records(Invocation(typed.values), wanted->takes(), offers); });
  return offers.lines();
}

Subcommand completion_command() {
  return {"completion",
          "Print the script that completes commands and ids in a shell",
          {{"SHELL", "bash, zsh or fish", Parameter::Kind::required, "bash|zsh|fish"}},
          print_script,
          "source <(helix completion bash)\nhelix completion fish > ~/.config/fish/completions/helix.fish"};
}

}  // namespace helix::cli
