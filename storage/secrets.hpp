#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "protocol/base/json.hpp"

namespace helix::storage {

/// The credentials that this process knows, and Helix's own tokens, which it knows by their shape. What
/// callers send and every event of a run pass through it before they are stored, so none reaches the journal,
/// a stream or a prompt. Any thread may use it.
///
/// `tree` is the id of a root agent. A credential that was added with one is masked only where it is given.
class Secrets {
 public:
  /// A value under eight bytes is ignored, as is a word under twelve, such as the `anything` that local
  /// servers take for a key: masking those would garble ordinary text.
  void add(std::string_view value, std::string_view tree = {});
  /// Adds the long values of variables that are named like credentials, and passwords inside URLs.
  void add_environment(const std::map<std::string, std::string>& environment);
  /// Adds what `masked_url` would hide.
  void add_url(std::string_view url, std::string_view tree = {});

  std::string mask(std::string_view text, std::string_view tree = {}) const;
  /// Masks inside strings and members' names only, so the result is still JSON.
  Json mask(Json json, std::string_view tree = {}) const;
  /// If not, `mask` would leave it as it is.
  bool appear_in(const Json& json, std::string_view tree = {}) const;
  /// `mask` and `mask_url_credentials` together.
  Json mask_with_urls(Json json, std::string_view tree = {}) const;

  /// How much of a text that is still arriving can be shown: all but an end that may begin a secret.
  std::size_t settled_bytes(std::string_view text, std::string_view tree = {}) const;

 private:
  struct Secret {
    std::string text;
    std::string escaped;  ///< as it appears inside a JSON string
  };
  using List = std::shared_ptr<const std::vector<Secret>>;
  /// Visits the tree's own secrets, then everyone's.
  void for_each(std::string_view tree, const auto& visit) const;

  mutable std::mutex mutex_;
  std::map<std::string, List, std::less<>> known_;  ///< by tree; everyone's are under the empty name
};

/// What stands in a credential's place.
inline constexpr std::string_view kMask = "[MASKED]";

/// Masks the credentials in every `scheme://user:password@host` of a free text, unless they are so short that
/// they may be an example.
std::string mask_url_credentials(std::string_view text);

/// A URL without its password, however short, or the values in its query that are named like credentials.
std::string masked_url(std::string_view url);

}  // namespace helix::storage
