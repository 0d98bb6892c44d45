#include "node/record/replay.hpp"
#include "storage/record/export_reader.hpp"
#include "tests/fuzz/fuzz.hpp"

void fuzz(std::string_view input) {
  helix::node::Replay replay;
  helix::storage::read_export(
      input, [&](const std::string& run_id, const auto& event) { replay.apply(run_id, event); });
}
