#include "clients/mcp/tools.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "protocol/base/crypto.hpp"
#include "protocol/base/text.hpp"

namespace helix::clients {
namespace {

/// Calls `visit(property's schema, its value)` for each property that asks to be copied to a header.
void for_each_mirrored(JsonView schema, JsonView value,
                       const std::function<void(JsonView, JsonView)>& visit) {
  for (const auto& [name, property] : schema["properties"].members()) {
    if (property["x-mcp-header"].exists()) visit(property, value[name]);
    for_each_mirrored(property, value[name], visit);
  }
}

std::string routing_value(std::string_view text) {
  const bool is_plain = std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; }) &&
                        trim(text) == text && !text.starts_with("=?base64?");
  return is_plain ? std::string(text) : "=?base64?" + to_base64(text) + "?=";
}

std::string part_text(JsonView part) {
  const JsonView inner = part["resource"].exists() ? part["resource"] : part;
  if (inner["text"].is_string()) return inner["text"].string();
  const std::string_view encoded = inner["data"].view(inner["blob"].view());
  if (encoded.empty()) return part.json().text();
  return fmt::format("[{} of about {} bytes, not shown]", inner["mimeType"].view("data"),
                     encoded.size() / 4 * 3);
}

}  // namespace

std::optional<McpTool> read_mcp_tool(JsonView definition) {
  bool usable = !definition["name"].view().empty();
  std::set<std::string> headers;
  for_each_mirrored(definition["inputSchema"], {}, [&](JsonView property, JsonView /*value*/) {
    const std::string_view type = property["type"].view();
    const std::string_view header = property["x-mcp-header"].view();
    usable = usable && is_header_name(header) && headers.insert(to_lower(header)).second &&
             (type == "string" || type == "integer" || type == "boolean");
  });
  if (!usable) return std::nullopt;
  return McpTool{
      definition["name"].string(), definition["description"].string(definition["title"].view()),
      definition["inputSchema"].is_object() ? definition["inputSchema"].json() : Json::empty_object(),
      definition["annotations"]["readOnlyHint"].boolean()};
}

Headers routing_headers(const McpTool& tool, const Json& arguments) {
  Headers headers{{"Mcp-Name", routing_value(tool.name)}};
  for_each_mirrored(JsonDoc(tool.schema), JsonDoc(arguments), [&](JsonView property, JsonView value) {
    if (value.is_null()) return;
    headers["Mcp-Param-" + property["x-mcp-header"].string()] =
        routing_value(value.string(value.json().text()));
  });
  return headers;
}

std::string mcp_result_text(JsonView result) {
  std::vector<std::string> parts;
  for (const JsonView part : result["content"].items()) parts.push_back(part_text(part));
  if (parts.empty() && result["structuredContent"].exists()) return result["structuredContent"].json().text();
  return fmt::to_string(fmt::join(parts, "\n"));
}

}  // namespace helix::clients
