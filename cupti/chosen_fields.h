// CUPTI's user-defined records, which have only the fields that are asked for and so cost a launch less.
// The structs are those of CUPTI 13.3, spelt out because older headers lack them.
#pragma once

#include <cupti_activity.h>

#include <cstddef>
#include <functional>
#include <span>

namespace gmt::cupti {

inline constexpr uint32_t kUserDefinedRecordsAttribute = 11;

// CUpti_ActivityConfig.
struct FieldChoice {
  size_t size_bytes = sizeof(FieldChoice);
  size_t selection_bytes = sizeof(FieldChoice) - sizeof(size_t);
  size_t count = 0;
  const int* ids = nullptr;
};

// CUpti_ActivityFieldLayoutEntry.
struct FieldLayout {
  size_t size_bytes;
  int id;
  size_t offset;
  size_t bytes;
  size_t alignment;
};

// CUpti_ActivityRecordLayout.
struct RecordLayout {
  size_t size_bytes;
  const std::byte* fields;  // Each is a FieldLayout, to which a later version may add.
  size_t count;
  size_t record_bytes;
};

// CUpti_BufferCallbackCompleteInfo.
struct BufferFacts {
  size_t size_bytes;
  uint64_t thread;
  const RecordLayout* const* layouts;  // By kind.
  size_t count;
};

// What Activities reads of a kernel, a copy, a memset or a graph.
FieldChoice fields_of(CUpti_ActivityKind kind);

// Gives each record of the buffer as a whole one, in which the other fields are zero. False if the rest of
// the buffer has no known layout.
bool for_each_as_whole(std::span<const uint8_t> buffer, const BufferFacts* facts,
                       const std::function<void(const CUpti_Activity&)>& take);

}  // namespace gmt::cupti
