#pragma once

#include <future>

#include "storage/journal.hpp"
#include "storage/streams.hpp"

namespace helix::storage {

struct OpenJournal {
  TempDir folder;
  std::optional<Journal> journal{std::in_place, folder.path(), "secret"};

  void reopen() {
    journal.reset();
    journal.emplace(folder.path(), "secret");
  }

  Result<> commit(Batch batch) {
    std::promise<Result<>> outcome;
    journal->commit(std::move(batch), [&](Result<> each) { outcome.set_value(std::move(each)); });
    return outcome.get_future().get();
  }

  void add(Batch& batch, const std::string& stream, Head& head, const std::string& text) {
    batch.append(stream, head, {"note", json_object("n", head.seq + 1), json_object("text", text)}, now());
  }

  void write(const std::string& stream, const std::vector<std::string>& texts) {
    Batch batch(journal->latest());
    Head head = journal->head(stream);
    for (const std::string& text : texts) add(batch, stream, head, text);
    commit(std::move(batch)).value();
  }

  std::string texts(const std::string& stream, std::uint64_t after = 0) {
    std::string joined;
    read_events(journal->durable(), stream, after, [&](const SealedEvent& sealed) {
      joined += sealed.event().payload()["text"].string("-");
      return true;
    });
    return joined;
  }
};

}  // namespace helix::storage
