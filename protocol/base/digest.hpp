#pragma once

#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace helix {

/// The SHA-256 of bytes that arrive in pieces.
class Digest {
 public:
  Digest();

  void add(std::string_view bytes);
  /// Of all that was added, in hexadecimal. Nothing may be added afterwards.
  std::string hex();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

}  // namespace helix
