#include "actors/placement/homes.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <ranges>

#include "actors/executor/repositories.hpp"
#include "protocol/base/crypto.hpp"
#include "protocol/base/steps.hpp"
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
void find_checkout(Mesh& mesh, const std::string& node, const FindCheckout& request,
                   const Done<FindCheckout::Reply>& done) {
  call_node(mesh, node, request, and_then(done, [node, done](FindCheckout::Reply home) {
              if (home) home->node = node;
              done(std::move(home));
            }));
}

/// Those of the nodes that have a checkout at this path, whatever else the inputs ask of it.
void find_checkouts(Mesh& mesh, std::vector<std::string> nodes, const std::string& repo, bool is_owner,
                    const Done<std::vector<Home>>& done) {
  const auto found = std::make_shared<std::vector<Home>>();
  const auto look_on = [&mesh, found, request = FindCheckout{{.repo = repo}, is_owner}](
                           const std::string& node, const Done<>& next) {
    find_checkout(mesh, node, request, [found, next](const Result<FindCheckout::Reply>& home) {
      if (home.ok() && home.value()) found->push_back(*home.value());
      next(Unit{});
    });
  };
  for_each_in_order(std::move(nodes), look_on, and_then(done, [found, done](Unit) { done(*found); }));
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

void find_acting_home(Mesh& mesh, const MissionInputs& inputs, const Done<std::string>& done) {
  const std::vector<std::string> nodes = linked_nodes(mesh);
  if (std::ranges::count(nodes, inputs.node) > 0) return done(inputs.node.value());
  find_checkouts(
      mesh, nodes, inputs.repo, true, and_then(done, [inputs, done](const std::vector<Home>& found) {
        const auto same =
            std::ranges::find_if(found, [&](const Home& each) { return each.folder_id == inputs.folder_id; });
        done(same != found.end() ? same->node : inputs.node.value());
      }));
}

void find_home(Mesh& mesh, const MissionInputs& inputs, bool is_owner, const std::string& via,
               const Done<Home>& done) {
  const std::string first = inputs.node.value_or(via.empty() ? mesh.self().name : via);
  std::vector<std::string> others = linked_nodes(mesh);
  if (std::erase(others, first) == 0) {
    return done(make_error(ErrorKind::invalid_params, "no node named '{}' can be reached; there are {}",
                           one_line(first), fmt::join(others, ", ")));
  }
  if (inputs.node) others.clear();
  const auto choose = [&mesh, inputs, is_owner, first, done](const std::vector<Home>& found) {
    if (found.size() == 1) {
      return find_checkout(mesh, found.front().node, {inputs, is_owner},
                           and_then(done, [done](const FindCheckout::Reply& home) { done(home.value()); }));
    }
    if (found.size() > 1) {
      fail(ErrorKind::invalid_params, "{} is not on {}, but on {}; choose one with --node",
           one_line(inputs.repo), first, fmt::join(found | std::views::transform(&Home::node), " and "));
    }
    // A guest does not learn which folders exist.
    if (!is_owner) fail(ErrorKind::authz_denied, "{}", kUnlistedRepository);
    fail(ErrorKind::invalid_params, "{} is not a folder on {}{}", one_line(inputs.repo), first,
         inputs.node ? "" : ", nor a checkout on any node that can be reached");
  };
  find_checkout(mesh, first, {inputs, is_owner},
                and_then(done, [&mesh, others, repo = inputs.repo, is_owner, choose,
                                done](const FindCheckout::Reply& home) {
                  home ? done(*home) : find_checkouts(mesh, others, repo, is_owner, and_then(done, choose));
                }));
}

void serve_homes(Mesh& mesh, Workers& workers, const config::Settings& settings) {
  serve_in<FindCheckout>(workers, mesh,
                         [&mesh, &settings](const std::string& /*from*/, const FindCheckout& asked) {
                           std::error_code absent;
                           if (!fs::is_directory(asked.inputs.repo, absent)) return FindCheckout::Reply();
                           const std::string root = admit_checkout(settings, asked.inputs, asked.is_owner);
                           return FindCheckout::Reply({mesh.self().name, root, folder_id_of(root)});
                         });
}

}  // namespace helix::actors
