#include "tests/node/simulation/story.hpp"

using namespace helix;
using namespace helix::node;

namespace {

constexpr auto kReplicas = names("a", "b", "c");

struct Failovers {
  int all = 0;
  int with_live_runs = 0;
  std::size_t effects_after = 0;  ///< irreversible calls that a successor made
};

/// The same agents and people on three replicas, whose leader is killed twice.
class FailoverStory final : public Story {
 public:
  FailoverStory(unsigned seed, Tally& tally, Failovers& failovers)
      : Story(tally, seed), failovers_(failovers) {
    for (const std::string_view name : kReplicas) {
      fs::create_directories(folder_.path() / name);
      fs::copy(folder_.path() / "script.jsonl", folder_.path() / name);
      write_file(folder_.path() / name / "helix.toml",
                 read_file(folder_.path() / "helix.toml") + FakeCluster::table_for(name));
    }
    await_whole_cluster();
  }

  ~FailoverStory() { life_.reset(); }

  void play() {
    act_for(timeline_.random() % 400);
    fail_over();
    const std::size_t effects_before = witness_.effects.size();
    await_whole_cluster();
    act_for(timeline_.random() % 400);
    fail_over();
    act_for(300);
    wind_up();
    failovers_.effects_after += witness_.effects.size() - effects_before;
  }

 private:
  static Peer peer_of(Life& life) { return life.node().cluster()->mesh().self(); }

  void act_for(std::size_t moments) {
    start_a_run();
    for (; moments > 0; --moments) {
      if (one_in(150)) start_a_run();
      if (one_in(30)) timeline_.jump(Millis(timeline_.random() % 60));
      if (!timeline_.step() || one_in(40)) meddle();
    }
  }

  void fail_over() {
    if (one_in(2)) {
      life_->lose_writes();
      for (auto steps = timeline_.random() % 30; steps > 0; --steps) timeline_.step();
    }
    const Peer dead = peer_of(*life_);
    failovers_.with_live_runs += live_runs().empty() ? 0 : 1;
    life_.reset();
    lives_.erase(dead.name);
    pass_until([this] { return life_ != nullptr; });
    BOOST_TEST((dead.term > 0 && peer_of(*life_).term > dead.term));
    ++failovers_.all;
  }

  /// Starts those that are dead, or have asked to start again, until all three have the journal and a leader.
  void await_whole_cluster() {
    pass_until([this] {
      for (const std::string_view name : kReplicas) {
        auto& life = lives_[std::string(name)];
        if (life && !life->wants_restart) continue;
        life.reset();
        life = std::make_shared<Life>(folder_.path() / name, timeline_, witness_, &cluster_);
      }
      return life_ && std::ranges::all_of(lives_ | std::views::values, [](const auto& life) {
               return life->node().cluster()->leader() &&
                      life->node().cluster()->replicas().size() == kReplicas.size();
             });
    });
  }

  /// Meanwhile it keeps `life_` at the one that leads.
  void pass_until(const std::function<bool()>& holds) {
    for (const Time began = timeline_.now(); !holds();) {
      BOOST_TEST_REQUIRE((timeline_.now() - began < std::chrono::minutes(1)));
      timeline_.pass(Millis(100));
      life_.reset();
      for (const auto& [name, life] : lives_) {
        if (peer_of(*life).term == 0) continue;
        BOOST_TEST_REQUIRE(life_ == nullptr, "two replicas lead");
        life_ = life;
      }
    }
  }

  Failovers& failovers_;
  FakeCluster cluster_{timeline_};
  std::map<std::string, std::shared_ptr<Life>> lives_;
};

}  // namespace

BOOST_AUTO_TEST_CASE(nothing_is_lost_repeated_or_exceeded_when_the_leader_is_killed) {
  Tally tally;
  Failovers failovers;
  for_each_seed(5, [&](unsigned seed) {
    FailoverStory story(seed, tally, failovers);
    story.play();
    story.check();
  });
  BOOST_TEST_MESSAGE(
      fmt::format("{} failovers, {} of them with live runs, and {} irreversible calls after one",
                  failovers.all, failovers.with_live_runs, failovers.effects_after));
  BOOST_TEST((failovers.with_live_runs > 0 && failovers.effects_after > 0));
}
