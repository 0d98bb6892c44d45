#include "actors/replica/large_batches.hpp"

namespace helix::actors {
namespace {

constexpr std::string_view kGiveLargeBatchTopic = "annex.give";

struct TakeLargeBatch {
  static constexpr std::string_view kTopic = "annex.take";
  using Reply = bool;
  std::string name;

  HELIX_FIELDS(name)
};

}  // namespace

LargeBatchExchange::LargeBatchExchange(const ActorContext& actor, const MemberAddress& address,
                                       const PublishedStanding& standing, const fs::path& data, Mesh& mesh,
                                       FileTransfer& transfers)
    : actor_(actor),
      standing_(standing),
      mesh_(mesh),
      transfers_(transfers),
      folder_(data, std::bind_front(&LargeBatchExchange::offer, this)) {
  transfers.serve(kGiveLargeBatchTopic,
                  [this](const std::string& /*from*/, const std::string& name, const fs::path& file) {
                    fs::create_hard_link(folder_.path_of(name), file);
                  });
  serve_call<TakeLargeBatch>(
      mesh, [&address](const std::string& from, const TakeLargeBatch& batch, Done<bool> reply) {
        address.send(FetchLargeBatch{batch.name, from}, std::move(reply));
      });
}

void LargeBatchExchange::offer(const std::string& name, const Done<>& taken) const {
  const auto replicas = joined_replicas(standing_.read(&Standing::roster));
  ask_majority(
      mesh_, {TakeLargeBatch::kTopic, to_json(TakeLargeBatch{name}).text(), replicas, replicas},
      [taken](const Result<MajorityOutcome>& outcome) {
        taken(outcome.value().reached ? Result<>() : Error(ErrorKind::no_quorum, outcome.value().problem));
      });
}

void LargeBatchExchange::open_entries(storage::LogReader& reader, const SharedView& view,
                                      const Done<>& done) {
  if (view->entries.empty()) return done(try_result([&] { reader.open(*view); }));  // which touches no disk
  actor_.offload([&reader, view] { return reader.open(*view); },
                 [=, this, &reader](const Result<std::optional<std::string>>& missing) {
                   if (!missing.ok()) return done(missing.error());
                   if (!missing.value()) return done(Unit{});
                   std::vector<std::string> sources;
                   for (const Peer& peer : mesh_.peers()) {
                     if (peer.has_journal) sources.push_back(peer.name);
                   }
                   fetch(*missing.value(), std::move(sources), [=, this, &reader](const Result<>& fetched) {
                     fetched.ok() ? open_entries(reader, view, done) : done(fetched);
                   });
                 });
}

void LargeBatchExchange::fetch(const std::string& name, std::vector<std::string> sources, Done<> done) {
  awaited_[name].push_back(std::move(done));
  if (awaited_[name].size() > 1) return;
  queued_.emplace_back(name, std::move(sources));
  if (queued_.size() == 1) fetch_first();
}

void LargeBatchExchange::fetch_first() {
  actor_.offload([path = folder_.path_of(queued_.front().first)] { return fs::exists(path); },
                 [this](const Result<bool>& is_here) {
                   const auto [name, sources] = queued_.front();
                   is_here.ok() && is_here.value() ? end_fetch(name, Unit{})
                                                   : try_next(name, sources, "none is linked");
                 });
}

void LargeBatchExchange::try_next(const std::string& name, std::vector<std::string> sources,
                                  std::string_view problem) {
  if (sources.empty())
    return end_fetch(name,
                     make_error(ErrorKind::internal, "no replica gave the annex {}: {}", name, problem));
  const auto ended = actor_.resume(
      [this, name, rest = std::vector(sources.begin() + 1, sources.end())](const Result<>& outcome) {
        outcome.ok() ? end_fetch(name, outcome) : try_next(name, rest, outcome.error().what());
      });
  transfers_.fetch(sources.front(), kGiveLargeBatchTopic, name, folder_.unfinished(name),
                   [this, name, ended](const Result<>& fetched) {
                     ended(fetched.ok() ? try_result([&] { folder_.finish(name); }) : fetched);
                   });
}

void LargeBatchExchange::end_fetch(const std::string& name, const Result<>& outcome) {
  const auto waiting = awaited_.extract(name);
  queued_.pop_front();
  if (!queued_.empty()) fetch_first();
  for (const Done<>& done : waiting.mapped()) done(outcome);
}

}  // namespace helix::actors
