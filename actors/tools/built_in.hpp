#pragma once

/// The tools that ship with the runtime, a file for each family.

#include "actors/tools/toolbox.hpp"
#include "actors/tree/memory_index.hpp"
#include "clients/http/loop.hpp"
#include "config/settings.hpp"
#include "protocol/base/workers.hpp"

namespace helix::actors {

inline constexpr std::string_view kFetchTool = "helix.fetch_url";

// Those whose whole effect is in the journal. `search` is placed among the other memory tools.
void add_lifecycle_tools(Toolbox& toolbox);
void add_memory_tools(Toolbox& toolbox, std::shared_ptr<const Tool> search);
void add_tree_tools(Toolbox& toolbox);

// Those that act outside it. Each has its description apart, as rules are checked where no tool can run.
ToolInfo memory_search_info();
ToolInfo send_email_info();
ToolInfo fetch_url_info();
ToolInfo web_search_info();
ToolInfo run_code_info();
std::shared_ptr<const Tool> make_memory_search(MemoryIndex& index, const WorkLane& readers);
std::shared_ptr<const Tool> make_send_email(const config::Settings& settings, clients::HttpLoop& loop);
std::shared_ptr<const Tool> make_fetch_url(const config::Settings& settings, clients::HttpLoop& loop,
                                           Workers& workers);
std::shared_ptr<const Tool> make_web_search(const config::Settings& settings, clients::HttpLoop& loop);
std::shared_ptr<const Tool> make_run_code(const config::Settings& settings, const fs::path& data,
                                          Workers& workers);

/// A tree tool whose arguments are a record, and whose work is a function.
template <class Args>
class RecordTool : public TreeTool {
 public:
  using Work = std::function<Json(RunCore& run, Ledger& tree, Args& args)>;

  RecordTool(ToolInfo info, Work work) : TreeTool(std::move(info)), work_(std::move(work)) {}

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

/// Adds a record tool that is `also_taking` these properties.
template <class Args>
void add_record_tool(Toolbox& toolbox, ToolInfo info, std::string_view also,
                     typename RecordTool<Args>::Work work,
                     Toolbox::Offer offer = Toolbox::Offer::every_agent) {
  toolbox.add(std::make_shared<RecordTool<Args>>(also_taking(std::move(info), also), std::move(work)), offer);
}

}  // namespace helix::actors
