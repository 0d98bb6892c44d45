#include "cli/run_text.hpp"

#include "protocol/base/text.hpp"

namespace helix::cli {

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

}  // namespace helix::cli
