#include "clients/http/sse.hpp"

#include "tests/fuzz/fuzz.hpp"

void fuzz(std::string_view input) {
  constexpr std::size_t kMaxEventBytes = 1 << 20;
  const auto whole = helix::clients::SseParser(kMaxEventBytes).feed(input);
  helix::clients::SseParser parser(kMaxEventBytes);
  std::vector<helix::clients::SseEvent> pieced;
  for (std::size_t at = 0; at < input.size(); ++at) {
    for (auto& event : parser.feed(input.substr(at, 1))) pieced.push_back(std::move(event));
  }
  helix::invariant(pieced == whole, "where a stream is cut makes no difference");
}
