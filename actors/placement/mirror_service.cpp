#include "actors/placement/mirror_service.hpp"

#include <span>

#include "actors/mesh/trust.hpp"
#include "workspace/git/erasure.hpp"
#include "workspace/git/gc.hpp"
#include "workspace/git/lfs.hpp"
#include "workspace/git/mending.hpp"

namespace helix::actors {
namespace {

using workspace::Mirror;
using workspace::ObjectIds;

constexpr std::string_view kPackTopic = "mission.pack";
constexpr std::string_view kMirrorSettingsTopic = "mission.settings";
constexpr std::string_view kInventoryTopic = "mission.inventory";
constexpr std::string_view kLfsTopic = "mission.lfs";
constexpr std::size_t kMaxLfsPointerBytes = 1024;
constexpr std::size_t kTakerThreads = 8;
/// So that a request stays below `kMeshPieceBytes`.
constexpr std::size_t kMaxWantsPerPack = 10'000;

struct PackRequest {
  std::string mirror;
  ObjectIds wants;
  ObjectIds haves;

  HELIX_FIELDS(mirror, wants, haves)
};

/// Gives the content at one place in the mirror; or without one, the list of places.
struct LfsRequest {
  std::string mirror;
  std::string place;

  HELIX_FIELDS(mirror, place)
};

void write_lfs_reply(const Mirror& mirror, const std::string& place, const fs::path& file) {
  std::vector<std::string> places;
  std::error_code absent;
  for (const auto& entry : fs::recursive_directory_iterator(mirror.path() / "lfs" / "objects", absent)) {
    if (entry.is_regular_file()) places.push_back(entry.path().lexically_relative(mirror.path()));
  }
  if (place.empty()) return write_file(file, to_json(places).text());
  if (std::ranges::count(places, place) == 0) fail(ErrorKind::not_found, "the mirror has no such content");
  fs::create_hard_link(mirror.path() / place, file);
}

Inventory inventory_in(const fs::path& data_dir) {
  Inventory inventory;
  for (const Mirror& mirror : Mirror::all(data_dir)) {
    std::erase_if(inventory[mirror.name()] = stamped_refs(mirror),
                  [](const workspace::StampedRef& ref) { return ref.name.starts_with(kLentRefs); });
  }
  return inventory;
}

[[noreturn]] void refuse_lack(const std::string& node, const std::string& id) {
  fail(ErrorKind::not_found, "the node {} does not have the git object {}", node, id);
}

}  // namespace

MirrorService::MirrorService(Mesh& mesh, Workers& pool, fs::path data_dir)
    : mesh_(mesh),
      data_dir_(std::move(data_dir)),
      transfers_(mesh, pool, data_dir_, "mission"),
      takers_(kTakerThreads) {
  transfers_.serve(kPackTopic,
                   [this](const std::string& from, const std::string& request, const fs::path& file) {
                     const auto asked = from_json<PackRequest>(JsonDoc::parse(request));
                     write_pack(mirror_for(from, asked.mirror), asked.wants, asked.haves, file);
                   });
  transfers_.serve(kMirrorSettingsTopic,
                   [this](const std::string& from, const std::string& name, const fs::path& file) {
                     write_file(file, to_json(settings_of(mirror_for(from, name))).text());
                   });
  transfers_.serve(kLfsTopic,
                   [this](const std::string& from, const std::string& request, const fs::path& file) {
                     const auto asked = from_json<LfsRequest>(JsonDoc::parse(request));
                     write_lfs_reply(mirror_for(from, asked.mirror), asked.place, file);
                   });
  transfers_.serve(kInventoryTopic,
                   [this](const std::string& /*from*/, const std::string& /*request*/, const fs::path& file) {
                     write_file(file, to_json(inventory_in(data_dir_)).text());
                   });
  serve_in<Shipment>(takers_, mesh, [this](const std::string& from, const Shipment& shipment) {
    take(from, shipment);
    return true;
  });
  serve_in<FindRef>(takers_, mesh, [this](const std::string& /*from*/, const FindRef& asked) {
    return stamped_ref(mirror(asked.mirror), asked.name);
  });
  serve_in<Tidy>(takers_, mesh, [this](const std::string& /*from*/, const Tidy& tidy) {
    workspace::collect_garbage(data_dir_, tidy.forgotten);
    return true;
  });
  serve_in<EraseMissions>(takers_, mesh, [this](const std::string& /*from*/, const EraseMissions& erased) {
    workspace::erase_missions(data_dir_, erased.missions);
    return true;
  });
}

template <class Reply>
Reply MirrorService::fetch_record(const std::string& node, std::string_view topic,
                                  std::string request) const {
  const workspace::Scratch scratch(data_dir_);
  transfers_.fetch(node, topic, std::move(request), scratch.path() / "record");
  return from_json<Reply>(JsonDoc::parse(read_file(scratch.path() / "record")));
}

Inventory MirrorService::inventory_of(const std::string& node) const {
  return fetch_record<Inventory>(node, kInventoryTopic, "");
}

void MirrorService::fetch_objects(const std::string& node, const Mirror& mirror, const ObjectIds& wants,
                                  const ObjectIds& haves) const {
  const ObjectIds missing = lacking(mirror, wants);
  for (std::span left(missing); !left.empty();) {
    const auto some = left.first(std::min(left.size(), kMaxWantsPerPack));
    left = left.subspan(some.size());
    const workspace::Scratch scratch(data_dir_);
    const PackRequest request{mirror.name(), {some.begin(), some.end()}, haves};
    transfers_.fetch(node, kPackTopic, to_json(request).text(), scratch.path() / "received");
    add_pack(mirror, scratch.path() / "received");
  }
}

void MirrorService::fetch_lfs(const std::string& node, const Mirror& mirror, const ObjectIds& commits) const {
  auto places =
      fetch_record<std::vector<std::string>>(node, kLfsTopic, to_json(LfsRequest{mirror.name()}).text());
  std::erase_if(places, [&](const std::string& place) { return fs::exists(mirror.path() / place); });
  for (const std::string& commit : commits) {
    if (places.empty()) return;
    const auto every_path = [](const std::string&) { return true; };
    for (const auto& [path, blob] : mirror.read_all(commit, every_path, kMaxLfsPointerBytes)) {
      const auto place = workspace::lfs::place_of(blob);
      if (!place || std::erase(places, place->string()) == 0) continue;
      const workspace::Scratch scratch(data_dir_);
      const fs::path content = scratch.path() / "content";
      transfers_.fetch(node, kLfsTopic, to_json(LfsRequest{mirror.name(), *place}).text(), content);
      workspace::lfs::store(mirror, read_file(content));
    }
  }
}

void MirrorService::fill_gaps(const std::string& node, const Mirror& mirror, const ObjectIds& commits) const {
  const ObjectIds gaps = gaps_in(mirror, commits);
  if (gaps.empty()) return;
  fetch_objects(node, mirror, gaps, {});
  if (const ObjectIds left = gaps_in(mirror, commits); !left.empty()) refuse_lack(node, left.front());
}

void MirrorService::take(const std::string& node, const Shipment& shipment) {
  const Mirror to = mirror(shipment.mirror).for_mission(shipment.mission);
  if (shipment.in_full) mend(to, workspace::Inspection::quick);
  const Descriptor writing = to.writing();
  for (const workspace::StampedRef& ref : shipment.refs)
    workspace::refuse_if_erased(data_dir_, ref.name.substr(0, ref.name.find('/')));
  const ObjectIds unknown = lacking(to, shipment.earlier);
  std::optional<workspace::MirrorSettings> settings;
  const bool fetches = shipment.in_full || !lacking(to, shipment.commits).empty();
  if (fetches) {
    const std::scoped_lock turn(turn_at(shipment.mirror));
    if (shipment.in_full || unknown.size() == shipment.earlier.size()) {
      settings = fetch_record<workspace::MirrorSettings>(node, kMirrorSettingsTopic, shipment.mirror);
      adopt_edges(to, *settings);
    }
    ObjectIds haves = bases_of(to);
    std::ranges::copy_if(shipment.earlier, std::back_inserter(haves),
                         [&](const std::string& id) { return std::ranges::count(unknown, id) == 0; });
    fetch_objects(node, to, shipment.commits, haves);
    // A commit that is older than what a shallow mirror has looks as if it were there.
    fetch_objects(node, to, shipment.commits, {});
    if (const ObjectIds left = lacking(to, shipment.commits); !left.empty()) refuse_lack(node, left.front());
    if (settings) {
      fill_gaps(node, to, shipment.commits);
      fetch_objects(node, to, settings->tagged(), shipment.commits);
    }
  }
  // An earlier try may have fetched the commits alone.
  if (fetches || !shipment.refs.empty()) fetch_lfs(node, to, shipment.commits);
  for (const std::string& commit : shipment.mission.empty() ? ObjectIds() : shipment.commits) to.pin(commit);
  for (const workspace::StampedRef& ref : shipment.refs) keep_if_later(to, ref);
  // Last, since it marks the mirror as one that goes once it keeps nothing.
  if (settings) adopt_settings(to, *settings);
}

void MirrorService::send(const std::string& node, const Shipment& shipment) {
  std::unique_lock lock(mutex_);
  const auto entry = sending_.emplace(node, shipment.mirror);
  lock.unlock();
  const auto taken = try_result([&] { ask_node(mesh_, node, shipment); });
  lock.lock();
  sending_.erase(entry);
  taken.value();
}

Mirror MirrorService::mirror_for(const std::string& node, const std::string& name) {
  if (!is_trusted(mesh_, node)) {
    const std::scoped_lock lock(mutex_);
    if (!sending_.contains({node, name})) fail(ErrorKind::authz_denied, "{} has no job in that mirror", node);
  }
  return mirror(name);
}

void MirrorService::forget_lent(const std::string& visit) const {
  for (const Mirror& each : Mirror::all(data_dir_))
    each.forget(visit.empty() ? std::string(kLentRefs) : fmt::format("{}/{}", kLentRefs, visit));
}

std::mutex& MirrorService::turn_at(const std::string& mirror) {
  const std::scoped_lock lock(mutex_);
  return turns_[mirror];
}

}  // namespace helix::actors
