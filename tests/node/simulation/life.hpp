#pragma once

/// A whole node, with its real actors and journal, on a `Stage`.

#include <spdlog/spdlog.h>

#include "node/node.hpp"
#include "storage/schema.hpp"
#include "tests/actors/cluster/fake_network.hpp"
#include "tests/actors/mission/scripted_workspaces.hpp"
#include "tests/actors/stage.hpp"

namespace helix::node {

/// What the world outside has seen. It outlasts every crash.
struct Witness {
  std::map<std::string, std::vector<std::string>> streamed;  ///< by stream
  std::map<std::string, int> effects;                        ///< by run and call
};

/// One life of a server, from its start to its crash. `folder` has its helix.toml, and `jobs` does the
/// work of its missions' executors.
class Life final : Surroundings {
 public:
  /// `cluster` is for one that has a `[cluster]` table.
  Life(const fs::path& folder, Timeline& timeline, Witness& witness, FakeCluster* cluster = nullptr,
       JobScript jobs = {})
      : timeline_(timeline), witness_(witness), jobs_(std::move(jobs)), stage_(timeline) {
    if (cluster != nullptr) network_.emplace(*cluster, stage_);
    spdlog::default_logger()->sinks().clear();
    node_ = Node::open(folder / "data", folder / "helix.toml", {}, *this);
    owner_ = node_->authenticate(node_->owner_token());
    node_->start("http://helix.test", false, [this](const Result<>& started) { is_serving = started.ok(); });
  }

  ~Life() override { stage_.crash(); }

  Stage& stage() { return stage_; }
  Node& node() { return *node_; }
  storage::Journal& journal() { return *journal_; }
  const storage::Reader& rows() const { return journal_->durable(); }

  /// Calls a method of the API as the owner.
  void call(
      std::string_view method, const Json& params, Done<Json> reply = [](const Result<Json>&) {}) {
    const auto heard = [this, reply = std::move(reply)](Result<Json> answer) {
      if (!stage_.has_crashed) reply(std::move(answer));
    };
    node_->call(*node_->method(method), {owner_, JsonDoc(params), heard});
  }

  /// The same, settling for the answer. Throws its error.
  JsonDoc ask(std::string_view method, const Json& params) {
    const auto answer = std::make_shared<Result<Json>>(Error(ErrorKind::internal, "no answer came"));
    call(method, params, [answer](Result<Json> given) { *answer = std::move(given); });
    timeline_.settle();
    return JsonDoc(answer->value());
  }

  /// From now on the actors go on working, and nothing that they commit reaches the disk.
  void lose_writes() { stage_.journal = nullptr; }

  bool is_serving = false;
  bool wants_restart = false;

 private:
  /// An irreversible tool, whose answer comes late and is sometimes lost.
  class Launch final : public OutsideTool {
   public:
    explicit Launch(Life& life) : OutsideTool({"helix.launch"}), life_(life) {}

    Cancel call(const ToolUse& use, Done<ToolResult> done) const override {
      if (life_.stage_.has_crashed) return {};
      ++life_.witness_.effects[use.run.id + use.call_id];
      const bool lost = life_.timeline_.random() % 4 == 0;
      life_.stage_.post(
          [done, lost] { done(ToolResult{lost ? ToolResult::Status::unknown : ToolResult::Status::ok}); });
      return {};
    }

   private:
    Life& life_;
  };

  const WallClock& clock() override { return timeline_; }
  IdSource& ids() override { return timeline_; }
  Workers& workers() override { return stage_; }
  Workers& background() override { return stage_; }
  ActorSystem& start_actors(bool /*networked*/) override { return stage_.system; }
  ClusterNetwork& network() override { return network_.value(); }
  std::unique_ptr<Workspaces> open_workspaces(const fs::path& /*data*/, const config::Settings& /*settings*/,
                                              const storage::Secrets& /*secrets*/) override {
    return std::make_unique<ScriptedWorkspaces>(jobs_);
  }
  ToolList more_tools() override { return {std::make_shared<Launch>(*this)}; }
  void restart(const std::string& /*why*/) override { wants_restart = true; }
  void quit(const std::optional<Error>& fault) override {
    BOOST_ERROR("the node quit: " << (fault ? fault->what() : ""));
  }

  std::unique_ptr<storage::Journal> open_journal(const fs::path& folder, const std::string& secret,
                                                 storage::Journal::Listener listener) override {
    const auto watch = [this, listener](std::string_view stream, std::string_view chunk) {
      for (const auto& event : storage::chunk_events(chunk))
        witness_.streamed[std::string(stream)].emplace_back(event.wire);
      listener(stream, chunk);
    };
    auto journal =
        std::make_unique<storage::Journal>(folder, secret, watch, storage::Journal::Writing::by_hand);
    stage_.journal = journal_ = journal.get();
    return journal;
  }

  Timeline& timeline_;
  Witness& witness_;
  const JobScript jobs_;
  Stage stage_;
  std::optional<FakeNetwork> network_;
  storage::Journal* journal_ = nullptr;
  std::unique_ptr<Node> node_;
  Principal owner_;
};

}  // namespace helix::node
