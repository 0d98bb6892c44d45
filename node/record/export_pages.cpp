#include "node/record/keeper.hpp"
#include "storage/record/export_writer.hpp"
#include "storage/schema.hpp"

namespace helix::node {
namespace {

class ExportPages final : public Subscription, public std::enable_shared_from_this<ExportPages> {
 public:
  ExportPages(const storage::Journal& journal, const WorkLane& readers, const Keeper& keeper,
              const storage::DataFolder& signer, const std::string& run_id, Time now)
      : journal_(journal), readers_(readers), keeper_(keeper), writer_(signer, run_id, now) {
    keeper_.send(NoteExport{.is_open = true});
  }
  ~ExportPages() override { keeper_.send(NoteExport{.is_open = false}); }

  void next(Done<Page> done) override {
    readers_.post("exports", [self = shared_from_this(), done = std::move(done)] {
      done(try_result([&] { return self->writer_.next_page(self->journal_.durable().snapshot()); }));
    });
  }

 private:
  const storage::Journal& journal_;
  const WorkLane& readers_;
  const Keeper& keeper_;
  storage::ExportWriter writer_;
};

}  // namespace

std::shared_ptr<Subscription> open_export(const storage::Journal& journal, const storage::DataFolder& signer,
                                          const WorkLane& readers, const Keeper& keeper,
                                          const std::string& run_id, Time now) {
  return std::make_shared<ExportPages>(journal, readers, keeper, signer,
                                       storage::require<Run>(journal.durable(), run_id).id, now);
}

}  // namespace helix::node
