#pragma once

#include "actors/tools/tool.hpp"
#include "protocol/events/agent.hpp"

namespace helix::actors {

/// The tools that one run may call, under the names that a model can use.
class Toolset {
 public:
  Toolset() = default;
  Toolset(const ToolList& tools, std::vector<MissingTool> missing, ToolList listed = {});

  /// By full, bare or provider-safe name; null if the run has no such tool.
  std::shared_ptr<const Tool> find(std::string_view name) const;

  const std::vector<ToolSpec>& specs() const { return specs_; }
  const std::vector<std::string>& names() const { return names_; }
  /// What the agent's toolset names and cannot have.
  const std::vector<MissingTool>& missing() const { return missing_; }
  /// All that its sources have, whether or not the run may call it.
  const ToolList& listed() const { return listed_; }

 private:
  std::vector<ToolSpec> specs_;
  std::vector<std::string> names_;
  std::map<std::string, std::shared_ptr<const Tool>, std::less<>> by_name_;
  std::vector<MissingTool> missing_;
  ToolList listed_;
};

/// Every tool of the node. It is filled before any run starts, and only read afterwards.
class Toolbox {
 public:
  /// To whom a built-in tool is offered.
  enum class Offer { when_listed, every_agent, every_run };

  void add(std::shared_ptr<const Tool> tool, Offer offer = Offer::when_listed);
  void add_source(std::shared_ptr<ToolSource> source) { sources_.push_back(std::move(source)); }

  /// By full or bare name; null if there is none.
  std::shared_ptr<const Tool> built_in(std::string_view name) const;
  /// Each with its `Offer`.
  const auto& built_ins() const { return built_in_; }
  /// Whether a toolset gives all that `entry` could, and so may pass it on to a child.
  bool covers(const std::vector<std::string>& toolset, const std::string& entry) const;

  /// Whether any source must be asked for the run's tools.
  bool has_sources_for(const RunStarted& run) const;
  /// The run's tools, from the built-in ones and what its sources listed.
  Toolset assemble(const RunStarted& run, ToolSource::Listing listing = {}) const;
  /// Asks the sources, and assembles.
  Cancel resolve(const RunStarted& run, Done<Toolset> done) const;

 private:
  std::vector<std::pair<std::shared_ptr<const Tool>, Offer>> built_in_;
  std::vector<std::shared_ptr<ToolSource>> sources_;
};

/// `helix.sleep` for `sleep`; a name with a prefix stays as it is.
std::string full_tool_name(std::string_view name);

}  // namespace helix::actors
