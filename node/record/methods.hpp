#pragma once

/// The methods that copy a record or dispose of it.

#include "node/api/call.hpp"

namespace helix::actors::api {

void fork_run(const Call& call);
void back_up(const Call& call);
void remove_old(const Call& call);
void resume_node(const Call& call);

}  // namespace helix::actors::api
