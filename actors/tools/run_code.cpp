#include <thread>

#include "actors/tools/built_in.hpp"
#include "protocol/base/fair_share.hpp"
#include "workspace/sandbox/sandbox.hpp"

namespace helix::actors {
namespace {

/// Working or asleep. Each has a thread.
constexpr std::size_t kMaxPrograms = 64;
constexpr int kMaxProgramSeconds = 600;
constexpr std::size_t kProgramOutputBytes = 15'000;

enum class ProgramLanguage { python, bash };
constexpr auto enum_names(ProgramLanguage) { return names("python", "bash"); }

struct CodeArgs {
  std::string code;
  ProgramLanguage language = ProgramLanguage::python;
  int timeout_seconds = 60;

  HELIX_FIELDS(REQUIRED(code), language, timeout_seconds)
};

/// A program that sleeps gives up its `slot`.
ToolResult run_program(const CodeArgs& args, const workspace::SandboxOptions& options,
                       std::shared_ptr<void> slot, const std::stop_token& stop) {
  workspace::check_stop(stop);
  workspace::Sandbox sandbox(options);
  sandbox.inputs().write("program", args.code);
  const std::string script =
      fmt::format("exec {} {}", args.language == ProgramLanguage::python ? "python3 -u" : "bash",
                  workspace::shell_quote((sandbox.inputs_path() / "program").string()));
  const auto result =
      sandbox.run({.script = script,
                   .limits = {std::chrono::seconds(args.timeout_seconds), kProgramOutputBytes},
                   .on_asleep = [&slot] { slot.reset(); }},
                  stop);
  if (result.ending == workspace::Ending::over_limit) return {ToolResult::Status::failed, result.output};
  const std::string ending = result.ending == workspace::Ending::exited
                                 ? fmt::format("exit status {}", result.exit_code)
                                 : fmt::format("stopped after {} s", args.timeout_seconds);
  return {result.ok() ? ToolResult::Status::ok : ToolResult::Status::failed,
          fmt::format("{}\n[{}]", result.output, ending)};
}

class RunCode final : public OutsideTool {
 public:
  RunCode(const config::Settings& settings, const fs::path& data, Workers& workers)
      : OutsideTool(run_code_info()), settings_(settings), data_(data), programs_(workers, kMaxPrograms) {}

  std::optional<std::string> missing() const override {
    static const auto kProbe = try_result(workspace::require_sandbox);
    return kProbe.ok() ? std::nullopt : std::optional<std::string>(kProbe.error().what());
  }

  void check(JsonView args) const override {
    const int seconds = from_json<CodeArgs>(args).timeout_seconds;
    if (seconds < 1 || seconds > kMaxProgramSeconds)
      fail(ErrorKind::invalid_params, "timeout_seconds must be from 1 to {}", kMaxProgramSeconds);
  }

  Cancel call(const ToolUse& use, Done<ToolResult> done) const override {
    std::stop_source stop;

    workspace::SandboxOptions options{
        .data_dir = data_, .env = settings_.environment(), .limits = settings_.config()->sandbox};
    programs_.post(
        use.holder, [this, key = use.holder, args = from_json<CodeArgs>(use.args),
                     options = std::move(options), token = stop.get_token(), done = std::move(done)] {
          done(try_result([&] { return run_program(args, options, working_.take(key, token), token); }));
        });
    return [stop]() mutable { stop.request_stop(); };
  }

 private:
  const config::Settings& settings_;
  const fs::path data_;
  /// One more than a key can have, so that another key's program need not wait.
  mutable FairSlots working_{std::max(4U, std::thread::hardware_concurrency()) + 1};
  const WorkLane programs_;
};

}  // namespace

ToolInfo run_code_info() {
  return {"helix.run_code",
          "Run a program and get what it prints. It starts in an empty folder, has no network, and "
          "nothing that it writes is kept.",
          Json::parse(R"({"type": "object", "required": ["code"], "properties": {
                       "code": {"type": "string"},
                       "language": {"type": "string", "enum": ["python", "bash"], "default": "python"},
                       "timeout_seconds": {"type": "integer", "default": 60}}})"),
          Effect::write};
}

std::shared_ptr<const Tool> make_run_code(const config::Settings& settings, const fs::path& data,
                                          Workers& workers) {
  return std::make_shared<RunCode>(settings, data, workers);
}

}  // namespace helix::actors
