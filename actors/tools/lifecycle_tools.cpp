#include "actors/tools/lifecycle_tools.hpp"

#include "actors/run/run_core.hpp"
#include "actors/tools/built_in.hpp"
#include "actors/tree/ledger.hpp"

namespace helix::actors {
namespace {

constexpr double kLongestSleepSeconds = 366 * 24 * 3600;

struct AskArguments {
  std::string question;

  HELIX_FIELDS(REQUIRED(question))
};

template <class Args>
Json accept_decision(RunCore& /*run*/, Tree& /*tree*/, Args& /*args*/) {
  return json_object("ok", true);
}

/// Refuses a sleep from which the run could only wake to end in error.
Json accept_sleep(RunCore& run, Tree& tree, SleepArguments& args) {
  if (args.duration_seconds && args.until)
    fail(ErrorKind::invalid_params, "give duration_seconds or until, not both");
  const Time wake = args.wake_time(run.now());
  if (const auto deadline = run.log().deadline(); deadline && wake >= *deadline) {
    fail(ErrorKind::ceiling_exceeded,
         "this sleep would last until {}, and the run's deadline is {}, in {} seconds; sleep less, or finish "
         "now",
         format_time(wake), format_time(*deadline),
         std::chrono::floor<std::chrono::seconds>(*deadline - run.now()).count());
  }
  if (wake > run.now() && run.record().cycle_count >= run.definition().ceilings.max_cycles)
    fail(ErrorKind::ceiling_exceeded,
         "this is the run's last cycle, so it could not go on after a sleep; finish now");
  return accept_decision(run, tree, args);
}

template <class Args>
void add_decision(Toolbox& toolbox, std::string_view name, std::string description, Json schema,
                  std::string_view also, Toolbox::Offer offer,
                  typename RecordTool<Args>::Work accept = accept_decision<Args>) {
  ToolInfo info{std::string(name), std::move(description), std::move(schema), Effect::read};
  add_record_tool<Args>(toolbox, std::move(info), also, accept, offer);
}

}  // namespace

void SleepArguments::validate() const {
  if (!duration_seconds && !until) fail(ErrorKind::invalid_params, "give duration_seconds or until");
  if (duration_seconds && (*duration_seconds < 0 || *duration_seconds > kLongestSleepSeconds)) {
    fail(ErrorKind::invalid_params, "duration_seconds must be from 0 to {}", kLongestSleepSeconds);
  }
}

Time SleepArguments::wake_time(Time now) const {
  if (!duration_seconds) return std::max(*until, now);
  return now + std::chrono::ceil<Millis>(std::chrono::duration<double>(*duration_seconds));
}

void add_lifecycle_tools(Toolbox& toolbox) {
  using enum Toolbox::Offer;
  add_decision<CompleteArguments>(
      toolbox, kCompleteTool, "End the run, because the goal is reached or cannot be.",
      object_schema(
          R"({"final_message": {"type": "string", "description": "The answer, or what was done."}})",
          {"final_message"}),
      R"({"result": {}, "artifact_ids": {}})", every_run);
  add_decision<SleepArguments>(
      toolbox, kSleepTool,
      "End this cycle and sleep. A message, a subagent's end or a person wakes you sooner.",
      object_schema(R"({"duration_seconds": {"type": "number"},
                        "until": {"type": "string", "description": "An RFC 3339 time, in place of a duration."},
                        "reason": {"type": "string"}})"),
      "{}", every_agent, accept_sleep);
  add_decision<NoArguments>(toolbox, kContinueTool, "End this cycle and start the next at once.",
                            object_schema("{}"), R"({"reason": {}})", every_agent);
  add_decision<AskArguments>(
      toolbox, kAskTool, "Ask the person responsible for you a question, and wait for the answer.",
      object_schema(R"({"question": {"type": "string"}})", {"question"}), "{}", when_listed);
}

}  // namespace helix::actors
