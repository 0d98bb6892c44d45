#include "cli/run_text.hpp"

#include "cli/terminal.hpp"
#include "protocol/base/text.hpp"

namespace helix::cli {
namespace {

/// Shows an agent's run as the command's progress: a line for each step, and on a terminal the model's text
/// as it arrives.
class AgentView {
 public:
  explicit AgentView(const Invocation& invocation) : invocation_(invocation) {}

  void show(const SeenEvent& event) {
    const std::string_view text = event.payload["text"].view();
    const bool live = is_terminal(invocation_.progress_stream());
    if (event.type == "model.called") reply_.clear();
    if (live && event.type == "model.delta") return show_piece(text);
    if (live && event.type == "model.reasoned") {
      // A quick reply has no deltas.
      if (text.starts_with(reply_) && !trim(text).empty()) show_piece(text.substr(reply_.size()));
      return end_piece();
    }
    invocation_.progress({event_line(event), tone_of(event)});
  }

  /// True if this is the model's last reply, and it is on the screen in full.
  bool has_shown(std::string_view text) const { return trim(text) == trim(reply_); }

 private:
  void show_piece(std::string_view text) {
    write_piece(invocation_.progress_stream(), text);
    reply_ += text;
  }

  const Invocation& invocation_;
  std::string reply_;  ///< as much of the latest as has been shown
};

}  // namespace

std::string state_of(const Run& run) {
  return run.waiting_on ? fmt::format("waiting on {}", name_of(*run.waiting_on))
                        : std::string(name_of(run.state));
}

std::string ending_of(const Run& run) {
  const JsonDoc result(run.result);
  if (result["verdict"].is_string())
    return fmt::format("{}: {}", result["verdict"].view(), result["reason"].view(result["summary"].view()));
  return result["final_message"].string(result["reason"].view(run.result.is_null() ? "" : run.result.text()));
}

int show_new_run(const Invocation& invocation, Client& client, const JsonDoc& created) {
  const std::string run_id = created["id"].string();
  const auto print = [&](const JsonDoc& run, const Styled& text) {
    invocation.print(merged(run.json(), json_object("run_id", run_id)), text);
  };
  if (invocation.has("--detach")) {
    print(created, run_id);
    return 0;
  }
  invocation.progress({"- started " + run_id, Tone::faint});
  AgentView view(invocation);
  const JsonDoc ended = client.watch(run_id, [&](const SeenEvent& event) { view.show(event); });
  const auto run = from_json<Run>(ended);
  const bool complete = run.state == RunState::complete;
  print(ended, complete && !view.has_shown(ending_of(run)) ? ending_of(run) : "");
  if (!complete) complain(fmt::format("the run ended as {}: {}", name_of(run.state), ending_of(run)));
  return complete ? 0 : 1;
}

std::string event_line(const SeenEvent& event) {
  const JsonView& p = event.payload;
  const std::string_view type = event.type;
  const auto line = [&p](std::string_view name, std::size_t bytes = 160) {
    return one_line(p[name].is_string() ? p[name].string() : p[name].json().text(), bytes);
  };
  if (type == "preflight.checked") {
    std::string lines;
    for (const JsonView lack : p["missing"].items()) {
      lines += fmt::format("! {} is unavailable: {}\n", one_line(lack["tool"].view()),
                           one_line(lack["reason"].view()));
    }
    return lines;
  }
  if (type == "model.reasoned") return p["tool_calls"].items().empty() ? "" : one_line(p["text"].view(), 400);
  if (type == "model.failed")
    return fmt::format("! the model call failed ({}): {}", line("kind"), line("message", 300));
  if (type == "tool.called") return fmt::format("> {} {}", line("tool_name"), line("args"));
  if (type == "tool.returned") {
    return fmt::format("  {} {}", p["ok"].boolean() ? "ok" : "failed",
                       one_line(p["result_summary"]["preview"].view(), 160));
  }
  if (type == "hold.queued" && p["inherited"].boolean()) return "? held for " + line("reviewer");
  if (type == "hold.queued") {
    return fmt::format("? held for {0} ({1})\n  helix approve {2}   or   helix reject {2}", line("reviewer"),
                       line("reason"), line("hold_id"));
  }
  if (type == "hold.decided")
    return fmt::format("  decided by {}: {}", one_line(p["decided_by"].view("the runtime")),
                       line("decision"));
  if (type == "run.waiting" && !p["until"].is_null())
    return fmt::format("- waiting on {} until {}", line("on"), line("until"));
  if (type == "run.paused" || type == "run.resumed")
    return fmt::format("- {} by {}", type.substr(type.find('.') + 1), line("by"));
  if (type == "run.rewound")
    return fmt::format("! wound back by {}: its external calls are held", line("cause"));
  if (type == "run.released") return "- released by " + line("by");
  if (type == "run.said") return fmt::format("- {} says: {}", line("by"), line("text"));
  if (type == "subagent.spawned") return "- subagent started: " + line("child_run_id");
  if (type == "subagent.ended")
    return fmt::format("- subagent {} ended: {}", line("child_run_id"), line("state"));
  if (type == "artifact.created")
    return fmt::format("- artifact {} ({}, {} bytes)", line("artifact_id"), line("name"), line("size_bytes"));
  if (type == "prompt.change_queued")
    return "? a change of its prompt awaits approval: " + line("pending_change_id");
  if (type == "run.forked") return fmt::format("- forked by {} at {}", line("by"), line("source_event_id"));
  if (type == "context.compacted") return "- the conversation was compacted";
  return "";
}

Tone tone_of(const SeenEvent& event) {
  const std::string_view type = event.type;
  if (type == "tool.returned") return event.payload["ok"].boolean() ? Tone::faint : Tone::bad;
  if (type == "attempt.validated") return event.payload["accepted"].boolean() ? Tone::good : Tone::bad;
  if (type == "checkpoint.accepted") return Tone::good;
  if (type.ends_with(".failed") || type == "error") return Tone::bad;
  if (type.ends_with("queued") || type == "preflight.checked" || type == "attempt.rolled_back")
    return Tone::warning;
  if (type == "model.reasoned") return Tone::plain;
  return type.starts_with("run.") || type.starts_with("cycle.") || type.starts_with("budget.") ? Tone::faint
                                                                                               : Tone::accent;
}

std::string activity_after(const SeenEvent& event) {
  static const std::map<std::string_view, std::string_view> kPlain{
      {"run.started", "starting"},
      {"run.woken", "working"},
      {"run.resumed", "working"},
      {"run.paused", "paused"},
      {"hold.decided", "working"},
      {"mission.surveyed", "checking the strategies and the sandbox"},
      {"mission.preflight", "running the tests on the base"},
      {"mission.baseline", "working"},
      {"bids.opened", "collecting bids"},
      {"attempt.executed", "validating the change"},
      {"attempt.validated", "working"},
      {"mission.judged", "writing the branch and the report"},
      {"publish.started", "opening the pull request"}};
  const JsonView& payload = event.payload;
  if (const auto plain = kPlain.find(event.type); plain != kPlain.end()) return std::string(plain->second);
  if (event.type == "model.called") return "asking " + payload["model"].string("the model");
  if (event.type == "tool.called") return "running " + payload["tool_name"].string();
  if (event.type == "hold.queued") return fmt::format("waiting for {} to review", payload["reviewer"].view());
  if (event.type == "attempt.started") return payload["strategy"].string() + " is at work";
  if (event.type == "run.waiting" && payload["on"].view() != "hold")
    return "waiting on " + payload["on"].string();
  return "";
}

}  // namespace helix::cli
