#include "actors/api/call.hpp"

#include "actors/run/run_core.hpp"

namespace helix::actors {

void Call::require_if_negotiating(std::string_view capability) const {
  if (session) session->require(capability);
}

void Call::require_owner() const {
  if (!caller.is_owner()) fail(Code::authz_denied, "only the owner's key may do this");
}

void ask_run(Services& services, const std::string& run_id, Done<Json> reply,
             std::function<Json(RunCore&)> work) {
  Done<> refused = [reply](const Result<>& why) { reply(why.error()); };
  services.runs->post(
      run_id,
      [reply = std::move(reply), work = std::move(work)](RunCore& run) {
        run.answer(reply, [&] { return work(run); });
      },
      std::move(refused));
}

}  // namespace helix::actors
