#pragma once

/// The credentials that callers hand over. They are stored encrypted, and masked from then on.

#include "actors/agent/models.hpp"
#include "actors/services.hpp"
#include "protocol/agent.hpp"
#include "protocol/catalog.hpp"

namespace helix::actors {

/// Whether a value is so unlike ordinary text that anyone may have it masked in everyone's runs.
bool looks_generated(std::string_view value);

void mask_credentials(const Services& services, const StoredProvider& provider);

/// Only the runs of one tree meet an attached server, so its credentials are masked in that tree alone.
void mask_credentials(const Services& services, std::string_view tree, const ServerAuth& auth);

/// Masks all that earlier processes stored. It must come before the first call or run.
void mask_stored_credentials(const Services& services);

}  // namespace helix::actors
