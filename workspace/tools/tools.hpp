#pragma once

/// The tools with which a model works in a sandbox: `read_file`, `search`, `edit_file`, `write_file`
/// and `shell`.

#include <span>

#include "protocol/model.hpp"
#include "workspace/sandbox/sandbox.hpp"

namespace helix::workspace {

/// About the most text that one call returns.
inline constexpr std::size_t kMaxToolOutputBytes = 32'000;

struct ToolOutput {
  std::string text;  ///< valid UTF-8
  bool is_error = false;
};

std::span<const ToolSpec> tool_specs();

/// Runs a tool, and blocks until it ends. Paths are relative to the repository's root. Every fault, an
/// unknown name and bad arguments included, is an output for the model to read.
ToolOutput call_tool(Sandbox& sandbox, std::string_view name, const Json& arguments,
                     const std::stop_token& stop = {});

}  // namespace helix::workspace
