#include "protocol/schema/rewriting.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <cstdlib>
#include <utility>

namespace helix {
namespace {

struct MatchMeter {
  std::int64_t& steps_left;
  std::int64_t position = 0;
};

/// PCRE2's own limit starts afresh at each position and leaves out simple repeats, so it bounds no time.
int meter_match(pcre2_callout_block* block, void* data) {
  constexpr std::int64_t kBytesPerStep = 16;
  auto& meter = *static_cast<MatchMeter*>(data);
  const auto position = static_cast<std::int64_t>(block->current_position);
  meter.steps_left -= 1 + std::abs(position - std::exchange(meter.position, position)) / kBytesPerStep;
  return meter.steps_left < 0 ? PCRE2_ERROR_CALLOUT : 0;
}

template <class T>
auto pcre_owned(T* object, void (*release)(T*)) {
  if (object == nullptr) throw std::bad_alloc();
  return std::unique_ptr<T, void (*)(T*)>(object, release);
}

PCRE2_SPTR pcre_text(std::string_view text) {
  return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data());
}

}  // namespace

Pattern::Pattern(std::string_view expression) {
  constexpr std::uint32_t kAsJavaScript =
      PCRE2_UTF | PCRE2_ALT_BSUX | PCRE2_DOLLAR_ENDONLY | PCRE2_ALLOW_EMPTY_CLASS | PCRE2_MATCH_UNSET_BACKREF;
  const auto context = pcre_owned(pcre2_compile_context_create(nullptr), pcre2_compile_context_free);
  pcre2_set_compile_extra_options(context.get(), PCRE2_EXTRA_ALT_BSUX);
  int error = 0;
  PCRE2_SIZE offset = 0;
  code_ = std::shared_ptr<pcre2_code>(
      pcre2_compile(pcre_text(expression), expression.size(), kAsJavaScript | PCRE2_AUTO_CALLOUT, &error,
                    &offset, context.get()),
      pcre2_code_free);
}

std::optional<bool> Pattern::search(std::string_view text, std::int64_t& steps_left) const {
  constexpr std::uint32_t kMaxHeapKibibytes = 64 << 10;
  if (!code_) return std::nullopt;
  const auto context = pcre_owned(pcre2_match_context_create(nullptr), pcre2_match_context_free);
  const auto match = pcre_owned(pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  MatchMeter meter{steps_left};
  pcre2_set_callout(context.get(), meter_match, &meter);
  pcre2_set_heap_limit(context.get(), kMaxHeapKibibytes);
  const int found = pcre2_match(static_cast<const pcre2_code*>(code_.get()), pcre_text(text), text.size(), 0,
                                0, match.get(), context.get());
  if (found < 0 && found != PCRE2_ERROR_NOMATCH) return std::nullopt;
  return found >= 0;
}

}  // namespace helix
