#include "workspace/tools/tools.hpp"

#include <algorithm>
#include <array>

#include "protocol/base/text.hpp"
#include "workspace/tools/text_file.hpp"

namespace helix::workspace {
namespace {

constexpr std::size_t kMaxLineBytes = 2000;
constexpr std::size_t kMaxMatchBytes = 400;
constexpr std::size_t kMaxMatches = 200;
constexpr std::int64_t kDefaultShellSeconds = 300;
constexpr std::int64_t kMaxShellSeconds = 1800;

struct ToolContext {
  Sandbox& sandbox;
  JsonView arguments;
  std::stop_token stop;

  template <class T>
  T optional(std::string_view name, T fallback) const {
    return arguments[name].is_null() ? fallback : from_json<T>(arguments[name], name);
  }

  std::string text(std::string_view name) const { return from_json<std::string>(arguments[name], name); }

  /// Where a model's path really leads, relative to the root.
  std::string place(const std::string& given) const {
    const fs::path path =
        given.starts_with('/') ? fs::path(given).lexically_relative(sandbox.root()) : fs::path(given);
    std::string real = sandbox.files().resolve(path.empty() ? "." : path.string());
    for (const fs::path& name : fs::path(real)) {
      if (to_lower(name.string()) == ".git")
        fail(ErrorKind::invalid_params, "{} is inside .git", one_line(given));
    }
    return real;
  }

  /// The place of the `path` argument, which the file tools and commands must agree about.
  std::string file() const {
    std::string path = place(text("path"));
    if (sandbox.is_covered(path)) {
      fail(ErrorKind::invalid_params,
           "{} is in an installed dependency or a submodule, where no change is kept; read it with shell",
           one_line(path));
    }
    return path;
  }

  TextFile read(const std::string& path) const {
    const auto bytes = sandbox.files().read(path);
    if (!bytes) fail(ErrorKind::not_found, "{} does not exist", one_line(path));
    auto file = TextFile::decode(*bytes);
    if (!file)
      fail(ErrorKind::invalid_params, "{} is a binary file of {} bytes", one_line(path), bytes->size());
    return std::move(*file);
  }
};

std::vector<std::string_view> lines_in(std::string_view text) {
  auto lines = split(text, '\n');
  if (lines.back().empty()) lines.pop_back();
  return lines;
}

std::string shown_line(std::string_view line, std::size_t max_bytes) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  if (line.size() <= max_bytes) return std::string(line);
  return fmt::format("{} [line cut; it has {} bytes]", clip(line, max_bytes), line.size());
}

ToolOutput read_tool(const ToolContext& call) {
  const TextFile file = call.read(call.file());
  const auto lines = lines_in(file.text);
  if (lines.empty()) return {"[the file is empty]"};
  const auto first = call.optional<std::size_t>("start_line", 1);
  const auto last = std::min(call.optional("end_line", lines.size()), lines.size());
  if (first < 1 || first > last)
    fail(ErrorKind::invalid_params, "no lines are in that range; the file has lines 1 to {}", lines.size());
  std::string text;
  std::size_t next = first;
  for (; next <= last && text.size() < kMaxToolOutputBytes - kMaxLineBytes; ++next) {
    text += fmt::format("{}\t{}\n", next, shown_line(lines[next - 1], kMaxLineBytes));
  }
  if (next - first < lines.size())
    text += fmt::format("[lines {} to {} of {}]\n", first, next - 1, lines.size());
  if (next <= last) text += fmt::format("[cut for length; go on with start_line {}]\n", next);
  if (file.encoding == TextFile::Encoding::latin1)
    text += "[the file is not UTF-8, and is shown as Latin-1]\n";
  return {text};
}

ToolOutput search_tool(const ToolContext& call) {
  const std::string path = call.place(call.optional<std::string>("path", "."));
  if (!call.sandbox.files().status(path)) fail(ErrorKind::not_found, "{} does not exist", one_line(path));
  // It runs in the sandbox, under a time limit, since a pattern can take for ever.
  const Command command{
      .script =
          fmt::format("git -c core.quotePath=false --literal-pathspecs grep --untracked -nIP -e {} -- {}",
                      shell_quote(call.text("pattern")), shell_quote(path)),
      .limits = {.timeout = std::chrono::minutes(1), .output_bytes = std::size_t{8} << 20}};
  const ProcessResult result = call.sandbox.run(command, call.stop);
  if (result.ending != Ending::exited)
    return {"the search did not finish; narrow the path or the pattern", true};
  if (result.exit_code > 1) return {one_line(result.output, kMaxMatchBytes), true};
  const auto matches = lines_in(result.output);
  if (matches.empty()) return {"No matches. Ignored files, binary files and submodules were not searched."};
  std::string text;
  std::size_t shown = 0;
  for (; shown < std::min(matches.size(), kMaxMatches) && text.size() < kMaxToolOutputBytes; ++shown) {
    text += shown_line(matches[shown], kMaxMatchBytes) + '\n';
  }
  if (shown < matches.size()) {
    text += fmt::format("[{} of {}{} matches; narrow the path or the pattern]\n", shown,
                        result.bytes_left_out > 0 ? "over " : "", matches.size());
  }
  return {text};
}

ToolOutput edit_tool(const ToolContext& call) {
  const std::string path = call.file();
  TextFile file = call.read(path);
  const std::size_t line = file.replace(call.text("old"), call.text("new"), call.optional("all", false));
  call.sandbox.files().write(path, file.encode());
  return {fmt::format("Edited {} at line {}.", path, line)};
}

ToolOutput write_tool(const ToolContext& call) {
  const std::string path = call.file();
  const auto before = call.sandbox.files().read(path);
  TextFile file = TextFile::decode(before.value_or("")).value_or(TextFile{});
  file.overwrite(call.text("content"));
  call.sandbox.files().write(path, file.encode());
  return {
      fmt::format("{} {} ({} lines).", before ? "Overwrote" : "Created", path, lines_in(file.text).size())};
}

ToolOutput shell_tool(const ToolContext& call) {
  const auto seconds =
      std::clamp<std::int64_t>(call.optional("timeout_seconds", kDefaultShellSeconds), 1, kMaxShellSeconds);
  const ProcessResult result = call.sandbox.run(
      {.script = call.text("command"), .limits = {std::chrono::seconds(seconds), kMaxToolOutputBytes}},
      call.stop);
  const std::string status = result.ending == Ending::exited ? fmt::format("exit status {}", result.exit_code)
                             : result.ending == Ending::timed_out
                                 ? fmt::format("killed after {} seconds", seconds)
                                 : "stopped";
  const bool ends_line = result.output.empty() || result.output.ends_with('\n');
  return {fmt::format("{}{}[{}]", result.output, ends_line ? "" : "\n", status), !result.ok()};
}

struct ToolEntry {
  std::string_view name;
  ToolOutput (*run)(const ToolContext&);
  std::string_view description;
  std::string_view schema;
};

constexpr std::array<ToolEntry, 5> kTools{{
    {"read_file", read_tool,
     "Read a text file. Each line is shown after its number and a tab, which are not part of the file. "
     "Paths are relative to the repository's root.",
     R"({"type": "object", "required": ["path"], "properties": {"path": {"type": "string"},
         "start_line": {"type": "integer", "description": "The first line, counting from 1."},
         "end_line": {"type": "integer", "description": "The last line, included."}}})"},
    {"search", search_tool,
     "Find the lines that match a Perl-style regular expression, in the files that git does not ignore.",
     R"({"type": "object", "required": ["pattern"], "properties": {"pattern": {"type": "string"},
         "path": {"type": "string", "description": "A file or folder; the whole repository by default."}}})"},
    {"edit_file", edit_tool,
     "Replace text that occurs exactly once in a file. Spaces and tabs must match; line endings and the "
     "encoding are kept for you.",
     R"({"type": "object", "required": ["path", "old", "new"], "properties": {"path": {"type": "string"},
         "old": {"type": "string"}, "new": {"type": "string"},
         "all": {"type": "boolean", "description": "Replace every occurrence."}}})"},
    {"write_file", write_tool, "Create a file, and the folders above it, or replace all of its content.",
     R"({"type": "object", "required": ["path", "content"],
         "properties": {"path": {"type": "string"}, "content": {"type": "string"}}})"},
    {"shell", shell_tool,
     "Run a bash command at the repository's root, with no terminal and usually no network. Files last from "
     "one "
     "command to the next; variables, the working folder and background processes do not. Long output loses "
     "its middle.",
     R"({"type": "object", "required": ["command"], "properties": {"command": {"type": "string"},
         "timeout_seconds": {"type": "integer", "description": "300 by default, and at most 1800."}}})"},
}};

}  // namespace

std::span<const ToolSpec> tool_specs() {
  static const auto specs = [] {
    std::array<ToolSpec, kTools.size()> all;
    std::ranges::transform(kTools, all.begin(), [](const ToolEntry& tool) {
      return ToolSpec{std::string(tool.name), std::string(tool.description), Json::parse(tool.schema)};
    });
    return all;
  }();
  return specs;
}

ToolOutput call_tool(Sandbox& sandbox, std::string_view name, const Json& arguments,
                     const std::stop_token& stop) {
  const auto result = try_result([&] {
    const auto* tool = std::ranges::find(kTools, name, &ToolEntry::name);
    if (tool == kTools.end()) fail(ErrorKind::not_found, "there is no tool named {}", one_line(name));
    const JsonDoc document(arguments);
    return tool->run({sandbox, document, stop});
  });
  if (!result.ok()) return {valid_utf8(result.error().what()), true};
  return {valid_utf8(result.value().text), result.value().is_error};
}

}  // namespace helix::workspace
