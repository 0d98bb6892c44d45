#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "protocol/base/json.hpp"

namespace helix::actors {

/// The credentials that this process knows. Every event passes through `mask` before it is stored, so none
/// reaches the journal, a stream or a prompt. Any thread may use it.
class Secrets {
 public:
  /// A value under eight bytes is ignored, as is a word under twelve, such as the `anything` that local
  /// servers take for a key: masking those would garble ordinary text.
  void add(std::string_view value);
  /// Adds the long values of variables that are named like credentials, and passwords inside URLs.
  void add_environment(const std::map<std::string, std::string>& environment);

  std::string mask(std::string_view text) const;
  /// Masks inside strings only, so the result is still JSON.
  Json mask(Json json) const;
  /// If not, `mask` would leave it as it is.
  bool appear_in(const Json& json) const;

  /// How much of a text that is still arriving can be shown: all but an end that may begin a secret.
  std::size_t settled_bytes(std::string_view text) const;

 private:
  struct Secret {
    std::string text;
    std::string escaped;  ///< as it appears inside a JSON string
  };
  std::shared_ptr<const std::vector<Secret>> known() const;

  mutable std::mutex mutex_;
  std::shared_ptr<const std::vector<Secret>> known_ = std::make_shared<std::vector<Secret>>();
};

/// Masks the credentials in every `scheme://user:password@host`, for text that a tool brings back.
std::string mask_url_credentials(std::string_view text);

}  // namespace helix::actors
