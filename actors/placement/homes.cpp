#include "actors/placement/homes.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include "actors/mission/admission.hpp"
#include "protocol/base/crypto.hpp"
#include "protocol/base/text.hpp"

namespace helix::actors {
namespace {

/// The reply is none if there is no such folder.
struct FindCheckout {
  static constexpr std::string_view kTopic = "mission.checkout";
  using Reply = std::optional<Home>;
  MissionInputs inputs;
  bool is_owner = false;

  HELIX_FIELDS(inputs, is_owner)
};

/// A node answers for itself alone.
FindCheckout::Reply checkout_on(Mesh& mesh, const std::string& node, const FindCheckout& request) {
  auto home = ask_node(mesh, node, request);
  if (home) home->node = node;
  return home;
}

std::vector<std::string> linked_nodes(const Mesh& mesh) {
  std::vector<std::string> names{mesh.self().name};
  for (const Peer& peer : mesh.peers()) names.push_back(peer.name);
  std::ranges::sort(names);
  return names;
}

/// Equal only for one folder, seen on one host since one boot. A copy at the same path has another.
std::string folder_id_of(const std::string& folder) {
  struct stat status {};
  if (::stat(folder.c_str(), &status) != 0) fail(ErrorKind::not_found, "{} has gone", one_line(folder));
  return to_hex(
      sha256(fmt::format("{} {} {} {}", read_file("/proc/sys/kernel/hostname"),
                         read_file("/proc/sys/kernel/random/boot_id"), status.st_dev, status.st_ino)));
}

}  // namespace

std::string acting_home(Mesh& mesh, const MissionInputs& inputs) {
  const std::vector<std::string> nodes = linked_nodes(mesh);
  if (std::ranges::count(nodes, inputs.node) > 0) return inputs.node.value();
  const auto stand_in = std::ranges::find_if(nodes, [&](const std::string& node) {
    const auto found = try_result([&] {
      return ask_node(mesh, node, FindCheckout{{.repo = inputs.repo}, true}).value();
    });
    return found.ok() && found.value().folder_id == inputs.folder_id;
  });
  return stand_in != nodes.end() ? *stand_in : inputs.node.value();
}

Home find_home(Mesh& mesh, const MissionInputs& inputs, bool is_owner, const std::string& via) {
  const std::string first = inputs.node.value_or(via.empty() ? mesh.self().name : via);
  std::vector<std::string> others = linked_nodes(mesh);
  if (std::erase(others, first) == 0) {
    fail(ErrorKind::invalid_params, "no node named '{}' can be reached; there are {}", one_line(first),
         fmt::join(others, ", "));
  }
  if (const auto home = checkout_on(mesh, first, FindCheckout{inputs, is_owner})) return *home;

  // Whether a node has the checkout must not depend on whether it has the base.
  FindCheckout any{{.repo = inputs.repo}, is_owner};
  std::erase_if(others, [&](const std::string& node) {
    return inputs.node || !try_result([&] { ask_node(mesh, node, any).value(); }).ok();
  });
  if (others.size() > 1) {
    fail(ErrorKind::invalid_params, "{} is not on {}, but on {}; choose one with --node",
         one_line(inputs.repo), first, fmt::join(others, " and "));
  }
  if (others.size() == 1) return checkout_on(mesh, others.front(), FindCheckout{inputs, is_owner}).value();
  // A guest does not learn which folders exist.
  if (!is_owner) fail(ErrorKind::authz_denied, "{}", kUnlistedRepository);
  fail(ErrorKind::invalid_params, "{} is not a folder on {}{}", one_line(inputs.repo), first,
       inputs.node ? "" : ", nor a checkout on any node that can be reached");
}

void serve_homes(Mesh& mesh, WorkerPool& pool, const config::Settings& settings) {
  serve_in<FindCheckout>(pool, mesh,
                         [&mesh, &settings](const std::string& /*from*/, const FindCheckout& asked) {
                           std::error_code absent;
                           if (!fs::is_directory(asked.inputs.repo, absent)) return FindCheckout::Reply();
                           const std::string root = admit_checkout(settings, asked.inputs, asked.is_owner);
                           return FindCheckout::Reply({mesh.self().name, root, folder_id_of(root)});
                         });
}

}  // namespace helix::actors
