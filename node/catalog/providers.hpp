#pragma once

/// The providers that callers register. Their credentials are stored encrypted, and masked from then on.

#include "actors/tree/ledger.hpp"
#include "node/vocabulary.hpp"

namespace helix::node {

/// The REST routes answer with the word before the colon.
[[noreturn]] void refuse_provider(std::string_view word, std::string_view why,
                                  ErrorKind code = ErrorKind::invalid_params);

/// As much of a key as callers are shown.
std::string hint_of(std::string_view key);

/// Masks the credentials of providers and MCP servers that earlier processes stored. It must come before the
/// first call or run.
void mask_stored_credentials(const storage::Reader& rows, const storage::DataFolder& keys,
                             storage::Secrets& secrets);

}  // namespace helix::node
