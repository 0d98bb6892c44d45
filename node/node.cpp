#include "node/node.hpp"

#include <spdlog/spdlog.h>

#include <csignal>

#include "actors/agent/agent_loop.hpp"
#include "actors/agent/models.hpp"
#include "actors/mission/mission.hpp"
#include "actors/mission/worktree_tools.hpp"
#include "actors/placement/placement.hpp"
#include "actors/replica/member.hpp"
#include "actors/review/review_queue_actor.hpp"
#include "actors/run/directory_actor.hpp"
#include "actors/tools/built_in.hpp"
#include "actors/tools/catalog.hpp"
#include "actors/tools/mcp/mcp_source.hpp"
#include "actors/tree/memory.hpp"
#include "actors/tree/memory_index.hpp"
#include "actors/tree/tree_decider.hpp"
#include "clients/http/loop.hpp"
#include "node/access/keys.hpp"
#include "node/api/methods.hpp"
#include "node/catalog/providers.hpp"
#include "node/dispatcher.hpp"
#include "node/owners.hpp"
#include "node/record/keeper.hpp"
#include "node/supervisor.hpp"
#include "node/telemetry/log.hpp"
#include "node/telemetry/telemetry.hpp"
#include "node/upkeep.hpp"
#include "storage/blobs.hpp"
#include "storage/damage.hpp"
#include "storage/data_folder.hpp"
#include "storage/disk_watch.hpp"
#include "storage/feed.hpp"
#include "storage/replication/replica_rows.hpp"
#include "storage/row_keys.hpp"
#include "storage/secrets.hpp"

namespace helix::node {
namespace {

constexpr auto kSweepInterval = std::chrono::minutes(1);

class RunningNode final : public Node {
 public:
  RunningNode(const fs::path& data, const fs::path& config_file, config::Environment environment,
              Surroundings& surroundings)
      : surroundings_(surroundings),
        settings_(config_file, std::move(environment), secrets_, check_spelling),
        data_(data),
        owned_journal_(surroundings.open_journal(
            data_.path() / "journal", data_.blinding_key(),
            [this](std::string_view stream, std::string_view chunk) { feed_.publish(stream, chunk); })) {
    secrets_.add(data_.owner_token());
    const MakeMachine make_machine = [this](RunCore& run,
                                            std::string_view agent_id) -> std::unique_ptr<Machine> {
      if (agent_id == kMissionAgent)
        return std::make_unique<Mission>(run, system_, models_, executors_, outcomes_, forges_,
                                         member_ != nullptr);
      return make_agent_loop(run, toolbox_, models_);
    };
    spawn_run_directory(system_, runs_, journal_, clock_, readers_,
                        [this, make_machine](const std::string& run_id, SendTaskNews send_news) {
                          return std::make_shared<RunCore>(run_id, journal_.durable(), recorder_, trees_,
                                                           reviews_, make_machine, std::move(send_news));
                        });
    spawn_tree_owners(system_, trees_, recorder_, {secrets_});
    spawn_owners(system_, recorder_, access_, catalog_, data_, secrets_, models_);
    spawn_trace_sender(system_, traces_, {journal_.durable(), settings_, loop_, clock_, workers_, metrics_});
    spawn_review_queue(system_, reviews_,
                       {journal_.durable(), settings_, toolbox_, notifier_, runs_, readers_});
    if (cluster_config() != nullptr) {
      member_ = std::make_unique<Member>(system_, workers_, surroundings.network(), settings_, data_,
                                         journal_, name_, hooks());
      serve_backup_notes(member_->mesh(), catalog_);
    }
    spawn_executors();
    spawn_keeper(
        system_, keeper_,
        {journal_, data_, memory_index_, clock_, ids_, workers_,
         request_router(runs_, trees_, access_, catalog_, journal_, workers_, member_.get(), executors_)});
    toolbox_.add_source(make_worktree_tools(executors_));
    add_built_in_tools(toolbox_, make_memory_search(memory_index_, readers_),
                       {make_send_email(settings_, loop_), make_fetch_url(settings_, loop_, workers_),
                        make_web_search(settings_, loop_), make_run_code(settings_, data_.path(), workers_)});
    toolbox_.add_source(make_mcp_source(settings_, journal_.latest(), data_, loop_, workers_));
    for (const auto& tool : surroundings.more_tools()) toolbox_.add(tool);
    add_methods();
    supervise(system_);
  }

  const config::Settings& settings() const override { return settings_; }
  const storage::Secrets& secrets() const override { return secrets_; }
  const std::string& owner_token() const override { return data_.owner_token(); }
  std::string public_key() const override { return member_ ? member_->public_key() : data_.public_key(); }
  Cluster* cluster() override { return member_.get(); }
  bool is_settled() const override { return !member_ || member_->is_settled(); }

  bool is_paused() const override { return storage::is_start_paused(journal_.durable()); }

  void start(std::string public_url, bool paused, Done<> started) override {
    starts_paused_ = paused;
    public_url_ = std::move(public_url);
    member_ ? member_->start(std::move(started)) : take_up_work(std::move(started));
  }

  void tick() override {
    if (const auto failed = journal_.failure()) {
      feed_.fail_all(*failed);
      // Only a start can tell what the failed write left. A replica sees to that itself.
      if (!replicates() && data_.has_room())
        surroundings_.restart(fmt::format("the disk takes writes again, after: {}", failed->what()));
      return;
    }
    if (member_ && member_->leader()) starts_paused_ = false;
    if (member_ && storage::disk_stall() && !member_->leader()) return feed_.fail_all(member_->no_leader());
    check_tables();
    const auto outcome = try_result([this] {
      upkeep_.reload_settings([](const Result<>&) {});
      if (!settings_.is_in_force()) return;
      const Time minute = std::chrono::floor<std::chrono::minutes>(clock_.now());
      // Schedules turn on the minute, and a new one must be noted before its first.
      if (const auto config = settings_.config();
          (minute != scheduled_minute_ || config != scheduled_config_) && !is_paused()) {
        scheduled_minute_ = minute;
        scheduled_config_ = config;
        upkeep_.follow_schedules();
      }
      if (clock_.now() - swept_at_ < kSweepInterval) return;
      swept_at_ = clock_.now();
      upkeep_.sweep(swept_at_);
    });
    if (!outcome.ok()) spdlog::error("upkeep failed: {}", outcome.error().what());
  }

  Millis idle_for() override {
    if (feed_.has_subscribers()) active_at_ = clock_.now();
    upkeep_.find_work(Upkeep::Timers::counted, [this](const Result<bool>& found) {
      (found.ok() && !found.value() ? idle_at_ : active_at_) = clock_.now();
    });
    return idle_at_.load() - active_at_.load();
  }

  void wind_down(Done<> done) override {
    is_stopping_ = true;
    const auto all = when_released([done = std::move(done)] { done(Unit{}); });
    reviews_.send(StopAttending{});
    runs_.send(StopRuns{}, [all](const Result<>&) {});
    executors_.send(StopExecutors{}, [all](const Result<>&) {});
  }

  void close(Done<> done) override {
    journal_.close();
    if (member_) member_->resign();
    if (const auto flushed = try_result([this] { journal_.store().flush(); }); !flushed.ok())
      spdlog::error("{}", flushed.error().what());
    traces_.send(DrainTraces{}, std::move(done));
  }

  bool is_stopping() const override { return is_stopping_; }

  void step_down() override {
    wind_down([](const Result<>&) {});
    if (member_) member_->resign();
    journal_.close();
  }

  Principal authenticate(std::string_view token) override {
    active_at_ = clock_.now();
    if (member_ && member_->is_owner_token(token)) token = data_.owner_token();
    return node::authenticate(journal_.durable(), data_.owner_token(), token, clock_.now());
  }

  Session session(const Principal& caller, std::string_view id) override {
    // What a node that does not lead answers needs no session, and it may not have heard of this one.
    if (!settings_.is_in_force()) return {};
    auto session = storage::get<Session>(journal_.durable(), id);
    if (!session || session->key_name != caller.name)
      fail(ErrorKind::session_expired, "the session is not known: call initialize again");
    return std::move(*session);
  }

  int requests_per_second() override { return settings_.config()->limits.requests_per_second; }

  const Method* method(std::string_view name) override { return methods_.find(name); }

  void call(const Method& method, Request request) override {
    metrics_.count_call();
    dispatcher_.call(static_cast<const MethodRow&>(method), std::move(request));
  }

  std::shared_ptr<Subscription> subscribe(const std::string& run_id, std::string_view since,
                                          bool aep_only) override {
    return feed_.subscribe(run_id, since, aep_only);
  }

  std::shared_ptr<Subscription> export_run(const std::string& run_id) override {
    return open_export(journal_, data_, readers_, keeper_, run_id, clock_.now());
  }

  Artifact artifact(std::string_view id) override {
    return storage::require<Artifact>(journal_.durable(), id);
  }

  void read_artifact(std::string id, std::size_t offset, Done<std::string> done) override {
    active_at_ = clock_.now();
    readers_.post([this, id = std::move(id), offset, done = std::move(done)] {
      done(try_result([&] { return storage::read_blob_piece(journal_.durable(), id, offset); }));
    });
  }

  std::string_view role() override { return name_of(member_ ? member_->state() : NodeState::leader); }

  std::optional<Error> failure() override {
    if (member_ && !member_->leader()) return member_->no_leader();
    if (auto stall = storage::disk_stall()) return stall;
    return journal_.failure();
  }

 private:
  const config::ClusterConfig* cluster_config() const {
    return first_config_->cluster ? &*first_config_->cluster : nullptr;
  }

  bool replicates() const {
    const config::ClusterConfig* cluster = cluster_config();
    return cluster != nullptr && cluster->role == NodeRole::replica && !cluster->etcd.empty();
  }

  /// On its own, it would repeat what the cluster does, and write a second history.
  Unit refuse_stray_folder() const {
    const config::ClusterConfig* cluster = cluster_config();
    const bool executes = cluster != nullptr && cluster->role == NodeRole::executor;
    if (!executes && fs::exists(data_.path() / storage::kClusterKeyFile)) {
      fail(
          ErrorKind::invalid_params,
          "{} is an executor's data folder: serve it with its [cluster] table, or run `helix cluster detach`",
          data_.path().string());
    }
    if (replicates() || !stored_mark(journal_.durable())) return {};
    fail(ErrorKind::invalid_params,
         "{} is a replica's data folder: serve it with its [cluster] table and `etcd`, or if the cluster is "
         "gone for good, run `helix cluster detach`",
         data_.path().string());
  }

  void spawn_executors() {
    Mesh* const mesh = member_ ? &member_->mesh() : nullptr;
    if (member_) {
      spawn_mirror_service(system_, mirrors_, *mesh, workers_, data_.path(), settings_);
      spawn_commit_replicator(system_, replicator_, *member_, mirrors_, journal_.durable(), workers_,
                              data_.path());
    }
    spawn_executor_host(system_, executor_host_, *workspaces_, workers_, mesh);
    spawn_placement(system_, executors_, executor_host_, ids_, mesh, mirrors_, replicator_, runs_);
  }

  NodeHooks hooks() {
    const auto lead = [this](Done<> done) {
      log_record(config::LogLevel::info, "cluster.leading", json_object("node", name_));
      take_up_work(std::move(done));
    };
    return {lead, [this](const std::string& why) { surroundings_.restart(why); },
            [this](const Error& error) { surroundings_.quit(error); },
            [this](auto done) { executors_.send(CountBusySlots{}, std::move(done)); }};
  }

  void check_tables() {
    try {
      journal_.store().check_more_tables();
    } catch (const storage::Damage& damage) {
      surroundings_.quit(damage);
    } catch (const std::exception& error) {
      spdlog::error("{}", error.what());  // the next tick tries that table again
    }
  }

  void take_up_work(Done<> done) {
    mask_stored_credentials(journal_.durable(), data_, secrets_);
    upkeep_.take_up_work(public_url_, starts_paused_, std::move(done));
  }

  void add_methods() {
    Cluster* const cluster = member_.get();
    methods_.add(access_methods(settings_, access_));
    methods_.add(oauth_methods(data_, access_));
    methods_.add(node_methods(settings_, journal_, cluster, readers_, metrics_, upkeep_, catalog_, keeper_,
                              executors_, [this] { surroundings_.quit({}); }));
    methods_.add(agent_methods(settings_, secrets_, ids_, trees_, runs_));
    methods_.add(run_methods(settings_, cluster, ids_, trees_, runs_, reviews_));
    methods_.add(mission_methods(ids_, executors_));
    methods_.add(tree_methods(journal_, memory_index_, trees_));
    methods_.add(subject_methods(ids_, catalog_, keeper_));
    methods_.add(dossier_methods());
    methods_.add(provider_methods(settings_, models_, catalog_));
    methods_.add(overview_methods(settings_, toolbox_));
    methods_.add(analytics_methods());
  }

  Surroundings& surroundings_;
  const WallClock& clock_ = surroundings_.clock();
  IdSource& ids_ = surroundings_.ids();
  Workers& workers_ = surroundings_.workers();
  storage::Secrets secrets_;
  config::Settings settings_;
  const std::shared_ptr<const config::Config> first_config_ = settings_.config();
  const std::string name_ =
      cluster_config() != nullptr ? surroundings_.network().own_name(*cluster_config()) : "";
  storage::DataFolder data_;
  WorkLane readers_{workers_, std::max(4U, std::thread::hardware_concurrency())};
  const std::unique_ptr<storage::Journal> owned_journal_;
  storage::Journal& journal_ = *owned_journal_;
  storage::Feed feed_{journal_, readers_};
  const Unit checked_ = refuse_stray_folder();  ///< before there are actors to unwind
  clients::HttpLoop loop_;
  Runs runs_;
  Trees trees_;
  Reviews reviews_;
  AccessOwner access_;
  CatalogOwner catalog_;
  Keeper keeper_;
  Traces traces_;
  Executors executors_;
  std::string public_url_;
  Models models_{settings_, journal_.durable(), data_, loop_};
  Toolbox toolbox_;
  MemoryIndex memory_index_{journal_, clock_};
  Notifier notifier_{settings_, loop_, clock_};
  Metrics metrics_{clock_.now()};
  Telemetry telemetry_{settings_, metrics_, traces_};
  Recorder recorder_{journal_, data_, secrets_, settings_, clock_, ids_, runs_, telemetry_};
  Upkeep upkeep_{settings_, journal_, models_, runs_, trees_, reviews_, access_, catalog_, keeper_, workers_};
  MethodTable methods_{secrets_};
  Dispatcher dispatcher_{methods_, journal_, clock_, readers_, workers_, surroundings_.background()};
  ActorSystem& system_ = surroundings_.start_actors(cluster_config() != nullptr);
  std::unique_ptr<Member> member_;
  const std::unique_ptr<Workspaces> workspaces_ =
      surroundings_.open_workspaces(data_.path(), settings_, secrets_);
  ExecutorHost executor_host_;
  MirrorService mirrors_;
  CommitReplicator replicator_;
  OutcomeHistory outcomes_{system_, recorder_, journal_.durable(), readers_};
  Forges forges_{settings_, toolbox_, loop_};

  std::atomic<bool> is_stopping_ = false;
  std::atomic<bool> starts_paused_ = false;
  std::atomic<Time> active_at_ = clock_.now();
  std::atomic<Time> idle_at_ = clock_.now();  ///< when it was last found to have no work
  Time swept_at_ = clock_.now();
  Time scheduled_minute_;
  std::shared_ptr<const config::Config> scheduled_config_;
};

}  // namespace

std::unique_ptr<Node> Node::open(const fs::path& data, const fs::path& config_file,
                                 config::Environment environment, Surroundings& surroundings) {
  return std::make_unique<RunningNode>(data, config_file, std::move(environment), surroundings);
}

}  // namespace helix::node
