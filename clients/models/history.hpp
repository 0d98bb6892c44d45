#pragma once

/// Makes a request acceptable to every provider. One fault in a history would otherwise be refused on every
/// later request.

#include <string>
#include <vector>

#include "protocol/model.hpp"

namespace helix::clients {

/// A call together with its result.
struct AnsweredCall {
  std::string id;  ///< valid, and unique in the conversation
  std::string name;
  std::string_view arguments;  ///< a JSON object
  std::string_view result;     ///< never blank
  bool is_error = false;
};

/// What one side said. It points into the request.
struct Turn {
  bool from_model = false;
  std::string_view text;  ///< never blank, and empty only beside calls
  std::vector<AnsweredCall> exchanges;
  JsonDoc native_doc;
  JsonView native;  ///< absent unless a provider of this kind left it
};

/// The messages as turns in which the user speaks first and last, and the model never twice running. Adding
/// a message never changes the earlier turns, since caches and signatures cover them.
std::vector<Turn> turns_of(const ModelRequest& request, ProviderKind kind);

/// Marks what a provider wants back as its own, for `ModelReply::native`.
Json tag_native(ProviderKind kind, const Json& native);

/// The schema with a root that providers accept: a plain object with `properties`.
Json portable_schema(const Json& schema);

/// A result for the providers that have no flag for errors.
std::string flagged_result(const AnsweredCall& exchange);

}  // namespace helix::clients
