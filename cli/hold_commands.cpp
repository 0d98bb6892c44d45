#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/short_ids.hpp"
#include "protocol/base/text.hpp"
#include "protocol/hold.hpp"

namespace helix::cli {
namespace {

constexpr std::size_t kMaxHoldsShown = 1000;

/// Every argument in full, as a reviewer must see all that they approve. Text is indented, so that it cannot
/// pass for another argument.
Styled describe_hold(const Hold& hold) {
  Styled text(hold.id, Tone::accent);
  text.add("  " + one_line(hold.tool_name), Tone::strong);
  text.add(fmt::format("  {} for {}\n", name_of(hold.state), one_line(hold.reviewer)),
           hold.state == HoldState::pending ? Tone::warning : Tone::plain);
  const auto add = [&text](std::string_view name, std::string_view value) {
    text.add(fmt::format("  {}:", one_line(name)), Tone::faint);
    const auto lines = split(value, '\n');
    for (const std::string_view line : lines)
      text.add(lines.size() > 1 ? "\n    | " : " ", Tone::faint).add(line);
    text.add("\n");
  };
  add("run", hold.run_id);
  add("why", one_line(hold.reason, 1000));
  if (hold.rewound_by)
    add("warning", rewind_warning(*hold.rewound_by) + " --release ends such holds of this run.");
  if (!trim(hold.note).empty()) add("note", hold.note);
  const JsonDoc args(hold.args);
  for (const auto& [name, value] : args.members())
    add("args." + std::string(name), value.string(value.json().text()));
  return text;
}

int list_holds(const Invocation& invocation) {
  const auto state = invocation.has("--all") ? std::nullopt : std::optional(HoldState::pending);
  const auto holds =
      Client(invocation)
          .list("hold.list", json_object("state", state, "reviewer", invocation.optional("--reviewer")),
                kMaxHoldsShown);
  Styled text(holds.empty() ? "Nothing is waiting for review." : "");
  for (const Json& hold : holds) text.add(text.empty() ? "" : "\n") += describe_hold(from_json<Hold>(hold));
  if (state && !holds.empty()) {
    const std::string id = holds.size() == 1 ? listed_id(JsonDoc(holds.front())["id"].string()) : "HOLD";
    text.add(fmt::format("\nhelix approve {0}   or   helix reject {0} --comment TEXT", id), Tone::faint);
    if (std::ranges::any_of(
            holds, [](const Json& hold) { return JsonDoc(hold)["reason"].view() == kOutcomeUnknown; }))
      text.add(
          fmt::format(
              "\nApproving an unknown outcome makes the call again. If it took effect: helix mark-done {}",
              id),
          Tone::faint);
  }
  invocation.print(to_json(holds), text);
  return 0;
}

int decide(const Invocation& invocation, Decision decision) {
  HoldAnswer verdict{
      invocation.text("HOLD"), decision, {}, invocation.optional("--comment"), invocation.has("--release")};
  if (const auto args = invocation.optional("--args")) {
    const auto parsed = try_result([&] { return Json::parse(*args); });
    if (!parsed.ok()) fail(ErrorKind::invalid_params, "--args: {}", parsed.error().what());
    verdict.args = parsed.value();
  }
  const JsonDoc hold = Client(invocation).call("hold.decide", to_json(verdict));
  invocation.print(hold.json(),
                   fmt::format("{} of {} is {}", hold["id"].view(), hold["run_id"].view(),
                               decision == Decision::mark_done ? "marked as done" : hold["state"].view()));
  return 0;
}

}  // namespace

void add_hold_commands(Commands& commands) {
  using enum Parameter::Kind;
  const Parameter hold{"HOLD", "A hold's id, or its start or end", required};
  const Parameter comment{"--comment", "Words for the agent to read; the answer, if it asked a question"};
  const Parameter release{"--release", "After a restore or a repair: stop holding the run's calls for that",
                          flag};
  commands.push_back({"holds",
                      "List the calls that wait for review",
                      {{"--reviewer", "Only this reviewer's", optional, "NAME"},
                       {"--all", "Those already decided too", flag}},
                      list_holds,
                      "helix holds --reviewer legal"});
  commands.push_back(
      {"approve",
       "Release a held call",
       {hold, {"--args", "A JSON object to replace its arguments", optional, "JSON"}, comment, release},
       [](const Invocation& each) { return decide(each, Decision::approve); },
       "helix approve 9TQ2\n"
       R"(helix approve 9TQ2 --args '{"to": "a@example.com", "subject": "Hi", "body": "Hello"}')"});
  commands.push_back({"reject",
                      "Refuse a held call",
                      {hold, comment, release},
                      [](const Invocation& each) { return decide(each, Decision::reject); },
                      "helix reject 9TQ2 --comment \"Leave out the figures\""});
  commands.push_back({"mark-done",
                      "Confirm that a call with an unknown outcome took effect",
                      {hold, comment, release},
                      [](const Invocation& each) { return decide(each, Decision::mark_done); },
                      "helix mark-done 9TQ2 --comment \"It is in the sent folder\""});
}

}  // namespace helix::cli
