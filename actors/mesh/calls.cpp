#include "actors/mesh/calls.hpp"

#include <algorithm>
#include <set>

namespace helix::actors {
namespace {

/// Once the calls are out only their replies touch it, and those come one at a time.
struct MajorityCount {
  /// Calls `done` as soon as the outcome is certain.
  void conclude() {
    const auto with_those_in = [this](const auto& nodes) {
      return std::ranges::count_if(call.voters, [&](const std::string& voter) {
        return voter == self || outcome.answers.contains(voter) || nodes.contains(voter);
      });
    };
    const auto is_majority = [this](std::ptrdiff_t count) { return 2 * count > std::ssize(call.voters); };
    outcome.reached = is_majority(with_those_in(outcome.answers));
    const bool is_certain = outcome.reached || (call.fails_early && !is_majority(with_those_in(open)));
    if (done && (open.empty() || (is_certain && !call.hears_all))) std::exchange(done, {})(outcome);
  }

  MajorityCall call;
  std::string self;
  Done<MajorityOutcome> done;
  std::set<std::string> open;
  MajorityOutcome outcome;
};

}  // namespace

void ask_majority(Mesh& mesh, MajorityCall call, Done<MajorityOutcome> done) {
  const auto count = std::make_shared<MajorityCount>(std::move(call), mesh.self().name, std::move(done));
  if (std::ranges::count(count->call.voters, count->self) == 0) count->call.voters.push_back(count->self);
  std::erase(count->call.asked, count->self);
  count->open.insert(count->call.asked.begin(), count->call.asked.end());
  if (count->open.empty()) count->conclude();
  for (const std::string& node : count->call.asked) {
    mesh.call(node, count->call.topic, count->call.request, [count, node](Result<std::string> answer) {
      count->open.erase(node);
      if (answer.ok()) {
        count->outcome.answers[node] = std::move(answer.value());
      } else {
        count->outcome.failed_node = node;
        count->outcome.problem = answer.error().what();
        if (count->call.on_failure) count->call.on_failure(node);
      }
      count->conclude();
    });
  }
}

}  // namespace helix::actors
