#include "cli/short_ids.hpp"

#include <algorithm>

#include "cli/client.hpp"
#include "cli/terminal.hpp"
#include "protocol/base/text.hpp"

namespace helix::cli {
namespace {

constexpr std::size_t kWholeIdBytes = 30;
constexpr std::size_t kListedIdBytes = 8;

struct IdKind {
  std::string_view value;  ///< see `Parameter::value`
  std::string_view where_listed;
};

constexpr std::array kIdKinds{IdKind{"RUN", "helix runs"}, IdKind{"HOLD", "helix holds"},
                              IdKind{"ARTIFACT", "helix show RUN"}};

std::string whole_id(const Invocation& invocation, const IdKind& kind, const std::string& part,
                     ErrorKind if_missing) {
  const std::string name = to_lower(kind.value);
  const JsonDoc answer = Client(invocation).call("id.resolve", json_object("kind", name, "id", part));
  const auto found = answer["items"].items();
  if (found.size() == 1) return found.front()["id"].string();
  if (found.empty())
    fail(if_missing, "there is no {} \"{}\"; `{}` lists them", name, one_line(part, 80), kind.where_listed);
  Rows rows;
  for (const JsonView each : found) rows.push_back({{each["id"].view(), Tone::accent}, each["label"].view()});
  if (answer["more"].boolean()) rows.push_back({"and older ones"});
  write_lines(stderr, table(rows));
  fail(ErrorKind::invalid_params,
       "\"{}\" fits each {} above; give the last four or more characters of the one you mean",
       one_line(part, 80), name);
}

}  // namespace

void expand_short_ids(const Subcommand& command, Invocation& invocation) {
  for (const Parameter& parameter : command.parameters) {
    const auto* kind = std::ranges::find(kIdKinds, parameter.takes(), &IdKind::value);
    if (kind == kIdKinds.end() || !invocation.has(parameter.name)) continue;
    std::string id(trim(invocation.text(parameter.name)));
    // A whole id costs no call, and so needs no key that may read.
    if (id.size() != kWholeIdBytes)
      id = whole_id(invocation, *kind, id,
                    parameter.is_option() ? ErrorKind::invalid_params : ErrorKind::not_found);
    invocation.set(parameter.name, std::move(id));
  }
}

std::string listed_id(const std::string& id) {
  return is_terminal(stdout) && id.size() == kWholeIdBytes ? id.substr(kWholeIdBytes - kListedIdBytes) : id;
}

}  // namespace helix::cli
