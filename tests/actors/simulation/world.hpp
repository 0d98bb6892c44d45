#pragma once

/// The real run cores, trees and journal, with a seeded scheduler in place of the actors.

#include <future>
#include <random>

#include "actors/journal/secrets.hpp"
#include "actors/node/models.hpp"
#include "actors/node/settings.hpp"
#include "actors/run/control.hpp"
#include "actors/tools/built_in.hpp"
#include "clients/http/loop.hpp"
#include "storage/journal.hpp"

namespace helix::actors::simulation {

/// What the world outside has seen. It outlasts every crash.
struct Witness {
  std::map<std::string, std::vector<std::string>> streamed;  ///< by stream
  std::map<std::string, int> effects;                        ///< by run and call
};

/// One life of a server, from its start to its crash.
class Life final : Runs, Owners {
 public:
  Life(const fs::path& folder, std::mt19937& random, Witness& witness)
      : random_(random),
        settings_(folder / "helix.toml", {}, secrets_),
        journal_(folder / "journal", "secret", [&witness](std::string_view stream, std::string_view chunk) {
          for (const auto& event : storage::chunk_events(chunk))
            witness.streamed[std::string(stream)].emplace_back(event.wire);
        }) {
    services.journal = &journal_;
    services.loop = &loop_;
    services.settings = &settings_;
    services.secrets = &secrets_;
    services.models = &models_;
    services.toolbox = &toolbox_;
    services.runs = this;
    services.owners = this;
    add_lifecycle_tools(toolbox_);
    add_memory_tools(toolbox_);
    add_tree_tools(toolbox_);
    toolbox_.add(std::make_shared<Launch>(*this, witness));
    recover_runs(services);
  }

  Services services;

  /// Does one of the things that are waiting, chosen at random; false if there is none.
  bool step() {
    std::unique_lock lock(mutex_);
    if (ready_.empty()) return false;
    std::swap(ready_[random_() % ready_.size()], ready_.back());
    const auto work = std::move(ready_.back());
    ready_.pop_back();
    lock.unlock();
    work();
    if (disk_is_gone_) return true;
    // The writer's thread is waited for, so that the seed alone decides the order.
    std::promise<void> synced;
    journal_.commit(storage::Batch(journal_.latest()), [&synced](const Result<>&) { synced.set_value(); });
    synced.get_future().wait();
    return true;
  }

  /// From now on the cores go on working, and nothing that they commit reaches the disk.
  void lose_writes() {
    journal_.close();
    disk_is_gone_ = true;
  }

 private:
  /// An irreversible tool, whose answer comes late and is sometimes lost.
  class Launch final : public OutsideTool {
   public:
    Launch(Life& life, Witness& witness) : OutsideTool({"helix.launch"}), life_(life), witness_(witness) {}

    Cancel call(const ToolUse& use, Done<ToolResult> done) const override {
      ++witness_.effects[use.run.id + use.call_id];
      const bool lost = life_.random_() % 4 == 0;
      life_.later(
          [done, lost] { done(ToolResult{lost ? ToolResult::Status::unknown : ToolResult::Status::ok}); });
      return {};
    }

   private:
    Life& life_;
    Witness& witness_;
  };

  struct Shell {
    std::unique_ptr<RunCore> core;
    std::vector<RunInput> inbox;
    bool busy = false;
  };

  void later(std::function<void()> work) {
    const std::lock_guard lock(mutex_);
    ready_.push_back(std::move(work));
  }

  void post(const std::string& run_id, RunInput input, Done<> /*refused*/) override {
    later([this, run_id, input = std::move(input)] {
      shells_[run_id].inbox.push_back(input);
      proceed(run_id, false);
    });
  }

  void expect(Time /*due_at*/) override {}
  void visit(const std::string& /*stream*/, OwnerWork work) override { later(std::move(work)); }

  void proceed(const std::string& run_id, bool has_more) {
    Shell& shell = shells_[run_id];
    if (shell.busy) return;
    if (shell.inbox.empty() && !has_more) {
      if (shell.core->is_idle()) shells_.erase(run_id);
      return;
    }
    if (!shell.core) {
      shell.core = std::make_unique<RunCore>(
          services, run_id, [this, run_id](RunInput input) { post(run_id, std::move(input), {}); });
    }
    shell.busy = true;
    shell.core->take_turn(std::exchange(shell.inbox, {}), [this, run_id, &shell](const Result<>& outcome) {
      later([this, run_id, &shell, outcome] {
        outcome.value();
        shell.busy = false;
        proceed(run_id, shell.core->start_tasks());
      });
    });
  }

  std::mt19937& random_;
  Secrets secrets_;
  Settings settings_;
  clients::HttpLoop loop_;
  Models models_{services};
  Toolbox toolbox_{services};
  std::map<std::string, Shell> shells_;
  std::mutex mutex_;
  std::vector<std::function<void()>> ready_;
  bool disk_is_gone_ = false;
  storage::Journal journal_;
};

}  // namespace helix::actors::simulation
