#include "actors/placement/mirror_service.hpp"

#include <set>

#include "actors/executor/workspaces.hpp"
#include "actors/mesh/certificate.hpp"
#include "actors/mesh/file_transfer.hpp"
#include "actors/placement/homes.hpp"
#include "actors/system/shell.hpp"
#include "protocol/base/steps.hpp"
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
constexpr std::size_t kMaxChoresAtOnce = 8;
/// Each holds descriptors and scratch files.
constexpr std::size_t kMaxIncomingShipments = 8;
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

/// Fetches a reply into a scratch folder, and has a worker `use` the file.
template <class T>
void fetch_file(const FileTransfer& transfers, const fs::path& data_dir, const std::string& node,
                std::string_view topic, std::string request, std::function<T(const fs::path&)> use,
                const Done<T>& done) {
  const auto scratch = std::make_shared<workspace::Scratch>(data_dir);
  transfers.fetch(node, topic, std::move(request), scratch->path() / "received",
                  and_then(done, [scratch, use = std::move(use), done](Unit) {
                    done(use(scratch->path() / "received"));
                  }));
}

template <class T>
T read_record(const fs::path& file) {
  return from_json<T>(JsonDoc::parse(read_file(file)));
}

/// One shipment on its way in. Only workers call it, one after another, and it lasts until `finish` is done.
class IncomingShipment {
 public:
  IncomingShipment(const FileTransfer& transfers, const fs::path& data_dir, TakeShipment asked)
      : transfers_(transfers),
        node_(std::move(asked.node)),
        shipment_(std::move(asked.shipment)),
        to_(Mirror::named(data_dir, shipment_.mirror).for_mission(shipment_.mission)) {
    if (shipment_.in_full) mend(to_, workspace::InspectionDepth::quick);
    writing_ = to_.writing();
    for (const workspace::StampedRef& ref : shipment_.refs)
      workspace::refuse_if_erased(data_dir, ref.name.substr(0, ref.name.find('/')));
    unknown_ = lacking(to_, shipment_.earlier);
    needs_objects_ = shipment_.in_full || !lacking(to_, shipment_.commits).empty();
  }

  bool needs_objects() const { return needs_objects_; }

  void fetch_commits(const Done<>& done) {
    const ObjectIds& commits = shipment_.commits;
    const auto fetch_new = [this, &commits](const Done<>& next) {
      ObjectIds haves = bases_of(to_);
      std::ranges::copy_if(shipment_.earlier, std::back_inserter(haves),
                           [&](const std::string& id) { return std::ranges::count(unknown_, id) == 0; });
      fetch_objects(commits, haves, next);
    };
    // A commit that is older than what a shallow mirror has looks as if it were there.
    const auto fetch_old = [this, &commits](const Done<>& next) { fetch_objects(commits, {}, next); };
    const auto fill_gaps = [this, &commits](const Done<>& next) {
      require_none(lacking(to_, commits));
      const ObjectIds gaps = settings_ ? gaps_in(to_, commits) : ObjectIds();
      fetch_objects(gaps, {}, and_then(next, [this, had_gaps = !gaps.empty(), next](Unit) {
                      if (had_gaps) require_none(gaps_in(to_, shipment_.commits));
                      settings_ ? fetch_objects(settings_->tagged(), shipment_.commits, next) : next(Unit{});
                    }));
    };
    in_order({[this](const Done<>& next) { fetch_settings(next); }, fetch_new, fetch_old, fill_gaps}, done);
  }

  void finish(const Done<>& done) {
    const auto keep = [this](const Done<>& next) {
      for (const std::string& commit : shipment_.mission.empty() ? ObjectIds() : shipment_.commits)
        to_.pin(commit);
      for (const workspace::StampedRef& ref : shipment_.refs) keep_if_later(to_, ref);
      // Last, since it marks the mirror as one that goes once it keeps nothing.
      if (settings_) adopt_settings(to_, *settings_);
      next(Unit{});
    };
    in_order({[this](const Done<>& next) { fetch_lfs(next); }, keep}, done);
  }

 private:
  void fetch(std::string_view topic, std::string request, std::function<void(const fs::path&)> use,
             const Done<>& done) const {
    fetch_file<Unit>(
        transfers_, to_.data_dir(), node_, topic, std::move(request),
        [use = std::move(use)](const fs::path& file) { return use(file), Unit{}; }, done);
  }

  void require_none(const ObjectIds& missing) const {
    if (!missing.empty())
      fail(ErrorKind::not_found, "the node {} does not have the git object {}", node_, missing.front());
  }

  void fetch_settings(const Done<>& done) {
    if (!shipment_.in_full && unknown_.size() != shipment_.earlier.size()) return done(Unit{});
    fetch(
        kMirrorSettingsTopic, shipment_.mirror,
        [this](const fs::path& file) {
          adopt_edges(to_, settings_.emplace(read_record<workspace::MirrorSettings>(file)));
        },
        done);
  }

  void fetch_objects(const ObjectIds& wants, const ObjectIds& haves, const Done<>& done) const {
    const auto fetch_pack = [this, haves](const ObjectIds& some, const Done<>& next) {
      fetch(
          kPackTopic, to_json(PackRequest{to_.name(), some, haves}).text(),
          [this](const fs::path& file) { add_pack(to_, file); }, next);
    };
    for_each_in_order(batches_of(lacking(to_, wants), kMaxWantsPerPack), fetch_pack, done);
  }

  /// The Git LFS content that the commits point to, as far as missions have added it. An earlier try may have
  /// fetched the commits alone.
  void fetch_lfs(const Done<>& done) const {
    if (!needs_objects_ && shipment_.refs.empty()) return done(Unit{});
    const auto fetch_content = [this](const std::string& place, const Done<>& next) {
      fetch(
          kLfsTopic, to_json(LfsRequest{to_.name(), place}).text(),
          [this](const fs::path& file) { workspace::lfs::store(to_, read_file(file)); }, next);
    };
    fetch_file<Places>(transfers_, to_.data_dir(), node_, kLfsTopic, to_json(LfsRequest{to_.name()}).text(),
                       read_record<Places>, and_then(done, [this, fetch_content, done](Places offered) {
                         for_each_in_order(wanted_of(std::move(offered)), fetch_content, done);
                       }));
  }

  using Places = std::vector<std::string>;
  Places wanted_of(Places offered) const {
    std::erase_if(offered, [&](const std::string& place) { return fs::exists(to_.path() / place); });
    Places wanted;
    for (const std::string& commit : shipment_.commits) {
      if (offered.empty()) break;
      const auto every_path = [](const std::string&) { return true; };
      for (const auto& [path, blob] : to_.read_all(commit, every_path, kMaxLfsPointerBytes)) {
        const auto place = workspace::lfs::place_of(blob);
        if (place && std::erase(offered, place->string()) > 0) wanted.push_back(*place);
      }
    }
    return wanted;
  }

  const FileTransfer& transfers_;
  const std::string node_;
  const Shipment shipment_;
  const Mirror to_;
  std::optional<Descriptor> writing_;
  ObjectIds unknown_;  ///< of the shipment's earlier commits
  bool needs_objects_ = false;
  std::optional<workspace::MirrorSettings> settings_;
};

class MirrorServiceActor final : public Shell {
 public:
  MirrorServiceActor(caf::actor_config& config, const MirrorService* address, Mesh* mesh, Workers* workers,
                     fs::path data_dir)
      : Shell(config, "the service of mirrors"),
        mesh_(*mesh),
        workers_(*workers),
        data_dir_(std::move(data_dir)) {
    serve_files();
    serve_call<Shipment>(mesh_, [address](const std::string& from, Shipment shipment,
                                          const Done<bool>& reply) {
      address->send(TakeShipment{from, std::move(shipment)}, and_then(reply, [reply](Unit) { reply(true); }));
    });
    serve_in<FindRef>(chores_, mesh_, [this](const std::string& /*from*/, const FindRef& asked) {
      return stamped_ref(Mirror::named(data_dir_, asked.mirror), asked.name);
    });
    serve_in<Tidy>(chores_, mesh_, [this](const std::string& /*from*/, const Tidy& tidy) {
      workspace::collect_garbage(data_dir_, tidy.forgotten);
      return true;
    });
    serve_in<EraseMissions>(chores_, mesh_, [this](const std::string& /*from*/, const EraseMissions& erased) {
      workspace::erase_missions(data_dir_, erased.missions);
      return true;
    });
  }

  caf::behavior make_behavior() override { return handling<MirrorService>(this); }

  void handle(TakeShipment& asked, Done<> reply) {
    unopened_.emplace_back(std::move(asked), std::move(reply));
    admit_next();
  }

  void handle(const SendShipment& asked, Done<> reply) {
    const std::scoped_lock lock(mutex_);
    const auto entry = sending_.emplace(asked.node, asked.shipment.mirror);
    call_node(mesh_, asked.node, asked.shipment,
              resume<bool>([this, entry, reply = std::move(reply)](const Result<bool>& taken) {
                const std::scoped_lock again(mutex_);
                sending_.erase(entry);
                reply(taken.ok() ? Result<>() : taken.error());
              }));
  }

  void handle(const ReadInventory& asked, const Done<Inventory>& reply) {
    run_on(
        workers_,
        [this, asked, reply] {
          fetch_file<Inventory>(transfers_, data_dir_, asked.node, kInventoryTopic, "",
                                read_record<Inventory>, reply);
        },
        and_then(reply, [](Unit) {}));
  }

 private:
  struct QueuedShipment {
    std::shared_ptr<IncomingShipment> incoming;
    Done<> reply;
  };

  void admit_next() {
    if (unopened_.empty() || incoming_count_ == kMaxIncomingShipments) return;
    ++incoming_count_;
    open(unopened_.front().first, [this, reply = unopened_.front().second](const Result<>& outcome) {
      reply(outcome);
      --incoming_count_;
      admit_next();
    });
    unopened_.pop_front();
  }

  void open(const TakeShipment& asked, const Done<>& reply) {
    offload(
        chores_, [this, asked] { return std::make_shared<IncomingShipment>(transfers_, data_dir_, asked); },
        and_then(reply,
                 [this, mirror = asked.shipment.mirror, reply](std::shared_ptr<IncomingShipment> incoming) {
                   if (!incoming->needs_objects()) return finish({std::move(incoming), reply});
                   fetching_[mirror].push_back({std::move(incoming), reply});
                   if (fetching_[mirror].size() == 1) fetch_first(mirror);
                 }));
  }

  void fetch_first(const std::string& mirror) {
    const Done<> fetched = resume([this, mirror](const Result<>& outcome) {
      const QueuedShipment first = std::move(fetching_[mirror].front());
      fetching_[mirror].pop_front();
      outcome.ok() ? finish(first) : first.reply(outcome);
      fetching_[mirror].empty() ? void(fetching_.erase(mirror)) : fetch_first(mirror);
    });
    workers_.post(
        [incoming = fetching_[mirror].front().incoming.get(), fetched] { incoming->fetch_commits(fetched); });
  }

  void finish(const QueuedShipment& queued) {
    const Done<> finished = resume([queued](const Result<>& outcome) { queued.reply(outcome); });
    workers_.post([incoming = queued.incoming.get(), finished] { incoming->finish(finished); });
  }

  void serve_files() {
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
    transfers_.serve(kInventoryTopic, [this](const std::string& /*from*/, const std::string& /*request*/,
                                             const fs::path& file) {
      write_file(file, to_json(inventory_in(data_dir_)).text());
    });
  }

  /// For a worker: the mirror, if `node` may read it.
  Mirror mirror_for(const std::string& node, const std::string& name) {
    if (!is_trusted(mesh_, node)) {
      const std::scoped_lock lock(mutex_);
      if (!sending_.contains({node, name}))
        fail(ErrorKind::authz_denied, "{} has no job in that mirror", node);
    }
    return Mirror::named(data_dir_, name);
  }

  Mesh& mesh_;
  Workers& workers_;
  const fs::path data_dir_;
  WorkLane chores_{workers_, kMaxChoresAtOnce};
  FileTransfer transfers_{mesh_, workers_, data_dir_, "mission"};
  std::deque<std::pair<TakeShipment, Done<>>> unopened_;
  std::size_t incoming_count_ = 0;
  /// By mirror. Only the first fetches, so that two missions do not both fetch one repository.
  std::map<std::string, std::deque<QueuedShipment>> fetching_;
  std::mutex mutex_;  ///< the actor changes `sending_`, and workers read it
  std::multiset<std::pair<std::string, std::string>> sending_;  ///< node and mirror
};

}  // namespace

void spawn_mirror_service(ActorSystem& system, MirrorService& address, Mesh& mesh, Workers& workers,
                          const fs::path& data_dir, const config::Settings& settings) {
  spawn_fixed<MirrorServiceActor>(system, address, &address, &mesh, &workers, data_dir);
  serve_homes(mesh, workers, settings);
}

}  // namespace helix::actors
