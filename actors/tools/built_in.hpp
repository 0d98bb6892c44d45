#pragma once

/// The tools that ship with the runtime, a file for each family.

#include "actors/tools/toolbox.hpp"

namespace helix::actors {

void add_lifecycle_tools(Toolbox& toolbox);
void add_memory_tools(Toolbox& toolbox);
void add_tree_tools(Toolbox& toolbox);
void add_send_email(Toolbox& toolbox);

/// A tree tool whose arguments are a record, and whose work is a function.
template <class Args>
class RecordTool : public TreeTool {
 public:
  using Work = Json (*)(RunCore& run, Ledger& tree, Args& args);

  RecordTool(ToolInfo info, Work work) : TreeTool(std::move(info)), work_(work) {}

  void check(JsonView args) const override { from_json<Args>(args); }
  Json run(RunCore& run, Ledger& tree, JsonView args) const override {
    auto read = from_json<Args>(args);
    return work_(run, tree, read);
  }

 private:
  Work work_;
};

struct NoArguments {
  void fields(auto&& /*f*/) {}
};

/// A JSON Schema for an object, from the text of its `properties`.
inline Json object_schema(std::string_view properties, const std::vector<std::string>& required = {}) {
  return json_object("type", "object", "properties", Json::parse(properties), "required", required);
}

/// The tool, taking these properties too, or in place of its own, though no model is told of them. Which
/// arguments are required is then left to its `check`.
inline ToolInfo also_taking(ToolInfo info, std::string_view properties) {
  auto all = from_json<std::map<std::string, Json>>(JsonDoc::parse(properties));
  all.merge(from_json<std::map<std::string, Json>>(JsonDoc(info.parameters)["properties"]));
  info.accepted = json_object("type", "object", "properties", all);
  return info;
}

}  // namespace helix::actors
