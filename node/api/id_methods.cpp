#include "node/api/handlers.hpp"
#include "protocol/base/text.hpp"
#include "storage/schema.hpp"
#include "storage/short_ids.hpp"

namespace helix::actors::api {
namespace {

constexpr std::size_t kMaxCandidates = 10;

std::string label_of(const Run& run) { return fmt::format("{}: {}", name_of(run.state), run.goal); }
std::string label_of(const Hold& hold) { return fmt::format("{}: {}", name_of(hold.state), hold.tool_name); }
std::string label_of(const Artifact& artifact) { return artifact.name; }

template <class T>
Json candidates(const Call& call, std::string_view prefix) {
  auto ids =
      storage::ids_like(call.rows, storage::Table<T>::kName, prefix, call.text("id"), kMaxCandidates + 1);
  const bool more = ids.size() > kMaxCandidates;
  if (more) ids.pop_back();
  std::vector<Json> items;
  items.reserve(ids.size());
  for (const std::string& id : ids)
    items.push_back(
        json_object("id", id, "label", one_line(label_of(storage::require<T>(call.rows, id)), 60)));
  return json_object("items", items, "more", more);
}

}  // namespace

void resolve_id(const Call& call) {
  const std::string kind = call.text("kind");
  if (kind == "run") return call.reply(candidates<Run>(call, "run"));
  if (kind == "hold") return call.reply(candidates<Hold>(call, "hld"));
  if (kind == "artifact") return call.reply(candidates<Artifact>(call, "art"));
  fail(ErrorKind::invalid_params, "kind must be run, hold or artifact");
}

}  // namespace helix::actors::api
