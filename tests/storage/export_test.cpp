#include <fmt/format.h>

#include <boost/test/unit_test.hpp>
#include <random>

#include "protocol/base/crypto.hpp"
#include "protocol/base/text.hpp"
#include "storage/blobs.hpp"
#include "storage/journal.hpp"
#include "storage/record/export_reader.hpp"
#include "storage/record/export_writer.hpp"
#include "storage/schema.hpp"
#include "storage/streams.hpp"
#include "tests/support.hpp"

namespace helix::storage {
namespace {

/// A store's rows, in memory, with the real chunks, blobs and signer.
struct Archive {
  Archive() { add_run("run_top"); }

  void append(const std::string& run_id, const Draft& draft) {
    ChunkWriter chunk(run_id, read_head(rows, run_id));
    chunk.add(draft, Time(Millis(1'700'000'000'000)));
    const std::string key = chunk_key(run_id, chunk.head().seq);
    rows.put(key, std::move(chunk).finish(1));
  }

  void add_run(const std::string& id) {
    put(rows, Run{.id = id});
    append(id, draft_of(RunStarted{.run_id = id, .goal = "a goal"}));
  }

  void add_artifact(const std::string& id, const std::string& bytes) {
    put(rows, Artifact{.id = id, .size_bytes = bytes.size(), .sha256 = to_hex(sha256(bytes))});
    put_blob(rows, id, bytes);
    append("run_top", draft_of(ArtifactCreated{id}));
  }

  /// Texts that look like parts of the format.
  void fill(unsigned seed, int steps) {
    std::mt19937 random(seed);
    const auto texts = names("plain", R"("},"content_at":1,"salt":"00"})", "line\nbreak \\", "{[é", "");
    for (int step = 0; step < steps; ++step) {
      const std::string text(texts[random() % texts.size()]);
      const std::string child = fmt::format("run_child{}", step);
      if (step % 4 == 1) add_artifact(fmt::format("art_{}", step), text);
      if (step % 4 == 2) {
        add_run(child);
        append("run_top", draft_of(SubagentSpawned{"agt_child", child}));
      }
      append(step % 4 == 2 ? child : "run_top", draft_of(RunSaid{"owner", text}));
    }
  }

  std::vector<std::uint64_t> blank() {
    return erase_content(rows, "run_top", [](const Event&) { return true; });
  }

  void sign_erasure(std::uint64_t first, std::uint64_t last) {
    ContentErased erased{"ers_1", {first, last}};
    erased.signature = signer.sign(erasure_statement("run_top", read_head(rows, "run_top"), erased));
    append("run_top", draft_of(erased));
  }

  std::string exported(const std::function<void()>& between_pages = [] {}) {
    ExportWriter writer(signer, "run_top", Time{});
    for (std::string bytes;; between_pages()) {
      const auto page = writer.next_page(rows);
      BOOST_TEST(page.frames.size() < (1U << 20));
      bytes += page.frames;
      if (page.last) return bytes;
    }
  }

  void replace_in_store(const std::string& prefix, const std::string& from, const std::string& to) {
    std::pair<std::string, std::string> row;
    rows.scan(Range::prefix(prefix), [&](std::string_view key, std::string_view value) {
      row = {std::string(key), std::string(value)};
      return value.find(from) == std::string_view::npos;
    });
    rows.put(row.first, row.second.replace(row.second.find(from), from.size(), to));
  }

  TempDir folder;
  DataFolder signer{folder.path()};
  Store empty{folder.path() / "journal", "key"};
  Batch rows{empty};
};

std::string export_fault(std::string_view bytes) {
  return error_of([&] { read_export(bytes); });
}

bool mentions(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

BOOST_FIXTURE_TEST_SUITE(exports, Archive)

BOOST_AUTO_TEST_CASE(an_export_reads_the_same_however_its_bytes_arrive) {
  fill(1, 12);
  const std::string bytes = exported();
  const ExportSummary whole = read_export(bytes);
  BOOST_TEST((whole.runs == 4 && whole.artifacts == 3 && whole.events == 22 && !whole.ended));
  BOOST_TEST(whole.public_key == signer.public_key());
  std::mt19937 random(2);
  ExportReader reader;
  for (std::size_t at = 0, size = 0; at < bytes.size(); at += size)
    reader.feed(std::string_view(bytes).substr(at, size = random() % 300));
  BOOST_TEST(to_json(reader.finish()).text() == to_json(whole).text());
}

BOOST_AUTO_TEST_CASE(a_changed_byte_or_a_cut_anywhere_is_refused) {
  fill(3, 3);
  const std::string bytes = exported();
  std::mt19937 random(4);
  const std::size_t last_line = bytes.rfind('\n', bytes.size() - 2);
  // The digest covers all but the last line, so there every byte is tried.
  for (std::size_t at = 0; at + 1 < bytes.size(); at += at > last_line ? 1 : 1 + random() % 12) {
    std::string changed = bytes;
    changed[at] = static_cast<char>(changed[at] ^ (1 << random() % 8));
    BOOST_TEST(!export_fault(changed).empty(), "changed at " << at);
    if (at % 4 == 0) BOOST_TEST(!export_fault(bytes.substr(0, at)).empty(), "cut at " << at);
  }
  BOOST_TEST(mentions(export_fault(bytes + "\n"), "follows the export's end"));
}

BOOST_AUTO_TEST_CASE(a_line_that_is_dropped_repeated_or_moved_is_refused_even_under_a_new_last_signature) {
  fill(5, 8);
  const std::string bytes = exported();
  auto lines = split(bytes, '\n');
  lines.resize(lines.size() - 2);
  const auto resigned = [&](const std::vector<std::string_view>& kept) {
    const std::string body = fmt::format("{}\n", fmt::join(kept, "\n"));
    ExportEnd end{to_hex(sha256(body))};
    end.signature = signer.sign(end.statement());
    return body + export_line(end);
  };
  BOOST_TEST(export_fault(resigned(lines)) == "");
  for (std::ptrdiff_t at = 0; at < std::ssize(lines); ++at) {
    auto dropped = lines;
    dropped.erase(dropped.begin() + at);
    BOOST_TEST(!export_fault(resigned(dropped)).empty(), "dropped " << at);
    auto repeated = lines;
    repeated.insert(repeated.begin() + at, lines.begin()[at]);
    BOOST_TEST(!export_fault(resigned(repeated)).empty(), "repeated " << at);
    auto moved = lines;
    std::iter_swap(moved.begin() + at, moved.begin() + (at + 1) % std::ssize(lines));
    BOOST_TEST(!export_fault(resigned(moved)).empty(), "moved " << at);
  }
}

BOOST_AUTO_TEST_CASE(blanking_needs_a_signed_erasure_that_names_every_blanked_event) {
  fill(6, 4);
  const std::uint64_t last = blank().back();
  BOOST_TEST(mentions(export_fault(exported()), "evt_top_0000000001 was blanked without a signed erasure"));
  sign_erasure(1, last - 1);
  BOOST_TEST(mentions(export_fault(exported()), "blanked without a signed erasure"));
  sign_erasure(last, last);
  BOOST_TEST(read_export(exported()).erased_events > 1U);
}

BOOST_AUTO_TEST_CASE(an_erasure_that_the_node_did_not_sign_is_refused) {
  blank();
  append("run_top", draft_of(ContentErased{"ers_1", {1, 1}, signer.sign("something else")}));
  BOOST_TEST(mentions(export_fault(exported()), "the erasure's signature is wrong"));
}

BOOST_AUTO_TEST_CASE(an_event_edited_in_the_store_is_not_signed_for) {
  replace_in_store("e/", "a goal", "b goal");
  BOOST_TEST(mentions(export_fault(exported()), "an event of run_top was altered"));
}

BOOST_AUTO_TEST_CASE(an_artifact_edited_in_the_store_is_not_signed_for) {
  add_artifact("art_1", "figures");
  replace_in_store("b/", "figures", "forgery");
  BOOST_TEST(mentions(export_fault(exported()), "art_1 was altered"));
}

BOOST_AUTO_TEST_CASE(large_runs_and_artifacts_come_in_bounded_pages_and_an_erasure_between_two_is_lawful) {
  add_artifact("art_large", std::string(3 * kBlobPieceBytes + 1, 'x'));
  for (int step = 0; step < 30; ++step)
    append("run_top", draft_of(RunSaid{"owner", std::string(50'000, 'y')}));
  BOOST_TEST(read_export(exported()).events == 32U);
  bool erased = false;
  const ExportSummary summary = read_export(exported([&] {
    if (!std::exchange(erased, true)) sign_erasure(1, blank().back());
  }));
  BOOST_TEST((summary.erased_events > 0 && summary.erased_events < 32 && summary.artifacts == 1));
}

BOOST_AUTO_TEST_CASE(the_deepest_value_that_a_caller_can_send_is_read_and_a_bottomless_one_is_not) {
  const std::string deep = std::string(kMaxJsonDepth, '[') + std::string(kMaxJsonDepth, ']');
  append("run_top", {"run.said", Json::empty_object(), json_object("value", Json::parse(deep))});
  BOOST_TEST(export_fault(exported()) == "");
  BOOST_TEST(mentions(export_fault(std::string(1'000'000, '[')), "nests too deeply"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace helix::storage
