#include "node/record/export_reader.hpp"
#include "node/record/replay.hpp"
#include "tests/fuzz/fuzz.hpp"

void fuzz(std::string_view input) {
  helix::actors::Replay replay;
  helix::actors::read_export(
      input, [&](const std::string& run_id, const auto& event) { replay.apply(run_id, event); });
}
