#include "actors/tools/toolbox.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <mutex>

#include "protocol/base/crypto.hpp"
#include "protocol/base/text.hpp"

namespace helix::actors {
namespace {

constexpr std::string_view kBuiltInPrefix = "helix.";

/// A name that every provider accepts. Where one had to be altered, a hash keeps it apart from others.
std::string provider_safe(const std::string& name) {
  constexpr std::size_t kMaxNameBytes = 64;
  constexpr std::size_t kHashDigits = 8;
  if (name.starts_with(kBuiltInPrefix)) return name.substr(kBuiltInPrefix.size());
  const auto unsafe = [](unsigned char c) { return std::isalnum(c) == 0 && c != '_' && c != '-'; };
  std::string safe = boost::replace_all_copy(name, ".", "__");
  const bool reversible = boost::replace_all_copy(safe, "__", ".") == name;
  if (reversible && safe.size() <= kMaxNameBytes && std::ranges::none_of(safe, unsafe)) return safe;
  std::ranges::replace_if(safe, unsafe, '_');
  return safe.substr(0, kMaxNameBytes - kHashDigits - 1) + '_' + to_hex(sha256(name)).substr(0, kHashDigits);
}

bool entry_allows(const std::string& entry, const std::string& tool) {
  return entry == "*" || glob_match(full_tool_name(entry), tool);
}

/// What the sources have listed so far.
struct Gathering {
  std::mutex mutex;
  std::size_t awaited = 0;
  ToolSource::Listing listing;
};

}  // namespace

std::string full_tool_name(std::string_view name) {
  return std::string(name.find('.') == std::string_view::npos ? kBuiltInPrefix : "").append(name);
}

Toolset::Toolset(const ToolList& tools, std::vector<MissingTool> missing, ToolList listed)
    : missing_(std::move(missing)), listed_(std::move(listed)) {
  for (const auto& tool : tools) {
    const ToolInfo& info = tool->info();
    if (!by_name_.emplace(info.name, tool).second) continue;
    names_.push_back(info.name);
    specs_.push_back({provider_safe(info.name), info.description, info.parameters});
    by_name_.emplace(specs_.back().name, tool);
  }
}

std::shared_ptr<const Tool> Toolset::find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : found->second;
}

void Toolbox::add(std::shared_ptr<const Tool> tool, Offer offer) {
  built_in_.emplace_back(std::move(tool), offer);
}

std::shared_ptr<const Tool> Toolbox::built_in(std::string_view name) const {
  const auto found = std::ranges::find(built_in_, full_tool_name(name),
                                       [](const auto& each) { return each.first->info().name; });
  return found == built_in_.end() ? nullptr : found->first;
}

bool Toolbox::covers(const std::vector<std::string>& toolset, const std::string& entry) const {
  const std::string wanted = entry == "*" ? entry : full_tool_name(entry);
  const bool is_pattern = wanted.find_first_of("*?[") != std::string::npos;
  const auto gives = [&](const std::string& own) {
    if (!is_pattern) return entry_allows(own, wanted);
    // One pattern surely lies inside another only if they are equal, or the other is a prefix and a star.
    const std::string outer = own == "*" ? own : full_tool_name(own);
    const auto stem = std::string_view(outer).substr(0, outer.find_first_of("*?["));
    return outer == wanted || (outer.substr(stem.size()) == "*" && wanted.starts_with(stem));
  };
  const auto for_all = [&](const auto& each) {
    return each.first->info().name == wanted && each.second != Offer::when_listed;
  };
  return std::ranges::any_of(toolset, gives) || std::ranges::any_of(built_in_, for_all);
}

bool Toolbox::has_sources_for(const RunStarted& run) const {
  return std::ranges::any_of(sources_, [&](const auto& source) { return source->serves(run); });
}

Toolset Toolbox::assemble(const RunStarted& run, ToolSource::Listing listing) const {
  const auto& toolset = run.definition->toolset;
  const auto is_listed = [&](const auto& tool) {
    return std::ranges::any_of(toolset,
                               [&](const auto& entry) { return entry_allows(entry, tool->info().name); });
  };
  const Offer unlisted = run.workspace.is_null() ? Offer::every_agent : Offer::every_run;
  ToolList tools;
  for (const auto& [tool, offer] : built_in_) {
    if (offer < unlisted && !is_listed(tool)) continue;
    if (auto lack = tool->missing()) {
      listing.unavailable[tool->info().name] = std::move(*lack);
    } else {
      tools.push_back(tool);
    }
  }
  ToolList listed = listing.tools;
  std::ranges::copy(listing.granted, std::back_inserter(listed));
  // In the order of their names, so that the prompt's prefix does not depend on who answered first.
  std::ranges::copy_if(listing.tools, std::back_inserter(listing.granted), is_listed);
  std::ranges::stable_sort(listing.granted, {},
                           [](const auto& tool) { return std::string_view(tool->info().name); });
  std::ranges::move(listing.granted, std::back_inserter(tools));

  std::vector<MissingTool> missing;
  missing.reserve(listing.unavailable.size());
  for (const auto& [name, reason] : listing.unavailable) missing.push_back({name, reason});
  for (const std::string& entry : toolset) {
    const auto found = [&](const auto& tool) { return entry_allows(entry, tool->info().name); };
    const auto explained = [&](const MissingTool& lack) {
      return entry_allows(entry, lack.tool) || glob_match(lack.tool, full_tool_name(entry));
    };
    if (std::ranges::none_of(tools, found) && std::ranges::none_of(missing, explained)) {
      missing.push_back({entry, "no tool has this name"});
    }
  }
  return {tools, std::move(missing), std::move(listed)};
}

Cancel Toolbox::resolve(const RunStarted& run, Done<Toolset> done) const {
  auto sources = sources_;
  std::erase_if(sources, [&](const auto& source) { return !source->serves(run); });
  const auto gathering = std::make_shared<Gathering>();
  gathering->awaited = sources.size() + 1;
  const auto take = [this, run, gathering, done = std::move(done)](Result<ToolSource::Listing> listed) {
    std::unique_lock lock(gathering->mutex);
    ToolSource::Listing& all = gathering->listing;
    if (!listed.ok()) {
      lock.unlock();
      return done(listed.error());
    }
    std::ranges::move(listed.value().tools, std::back_inserter(all.tools));
    std::ranges::move(listed.value().granted, std::back_inserter(all.granted));
    all.unavailable.merge(listed.value().unavailable);
    if (--gathering->awaited > 0) return;
    lock.unlock();
    done(assemble(run, std::move(all)));
  };
  std::vector<Cancel> cancels;
  cancels.reserve(sources.size());
  for (const auto& source : sources) cancels.push_back(source->list(run, take));
  take(ToolSource::Listing{});
  return [cancels = std::move(cancels)] {
    for (const Cancel& cancel : cancels) {
      if (cancel) cancel();
    }
  };
}

}  // namespace helix::actors
