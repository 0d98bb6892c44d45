#include "workspace/sandbox/ties.hpp"

#include <algorithm>
#include <array>

#include "protocol/base/text.hpp"
#include "workspace/sandbox/supplies.hpp"

namespace helix::workspace {
namespace {

/// These pick installed libraries, and not only a toolchain.
constexpr std::array kLibraryVariables{"VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "NODE_PATH"};

bool uses_filter(const Mirror& mirror, const std::string& commit, std::string_view start) {
  const auto rules = mirror.read_all(
      commit, [](const std::string& path) { return path.ends_with(".gitattributes"); }, kMaxFileBytes);
  return std::ranges::any_of(rules,
                             [&](const auto& file) { return file.second.find(start) != std::string::npos; });
}

}  // namespace

std::string tie_of(const Grants& grants) {
  if (!grants.env.empty()) return "it is granted variables";
  if (!grants.files.empty()) return "it is granted files";
  if (!grants.mounts.empty()) return "it is granted mounts";
  if (!grants.services.empty()) return "it is granted services";
  return grants.network == Network::always ? "it is granted the network" : "";
}

std::string tie_of(const Checkout& checkout, const Mirror& mirror, const std::string& commit,
                   const SandboxOptions& options, bool has_setup, const std::stop_token& stop) {
  if (options.unsandboxed) return "it runs without the sandbox";
  if (std::string granted = tie_of(options.grants); !granted.empty()) return granted;
  if (!checkout.submodules().empty()) return "it has submodules";
  if (uses_filter(mirror, commit, "filter=lfs")) return "it has files in Git LFS";
  if (uses_filter(mirror, commit, "filter=")) return "it has files that git passes through a filter";
  if (has_setup) return "";
  if (const Supplies installed = installed_in(checkout, stop); !installed.empty())
    return fmt::format("it has {} installed, and no `setup` that makes it",
                       one_line(installed.begin()->first));
  for (const char* name : kLibraryVariables) {
    if (!env_value(options.env, name).empty()) return fmt::format("{} is set, and it has no `setup`", name);
  }
  return "";
}

}  // namespace helix::workspace
