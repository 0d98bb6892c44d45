#pragma once

#include "storage/store.hpp"

namespace helix::storage {

/// Adds every index entry that a record should have and lacks, such as those of an index that is newer than
/// the record. It may be cut short and begun again.
void complete_indexes(Store& store);

}  // namespace helix::storage
