#include "cli/live.hpp"

#include "cli/run_text.hpp"
#include "cli/terminal.hpp"
#include "protocol/base/text.hpp"

namespace helix::cli {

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

void AgentView::show(const SeenEvent& event) {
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

void AgentView::show_piece(std::string_view text) {
  write_piece(invocation_.progress_stream(), text);
  reply_ += text;
}

bool AgentView::has_shown(std::string_view text) const { return trim(text) == trim(reply_); }

}  // namespace helix::cli
