#include "tests/fakes/cupti_fields.h"

#include <cupti_activity.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <span>

namespace fake {
namespace {

struct Member {
  size_t offset = 0;
  size_t bytes = 0;
  size_t chosen_bytes = bytes;
};

#define MEMBER(name) \
  Member { offsetof(Record, name), sizeof(Record::name) }
#define CORRELATION \
  Member { offsetof(Record, correlationId), sizeof(uint32_t), sizeof(uint64_t) }

// By their numbers in the header's lists, as far as the fake fills them in.
std::map<int, Member> kernel_members() {
  using Record = CUpti_ActivityKernel9;
  return {{0, MEMBER(kind)},
          {4, MEMBER(registersPerThread)},
          {7, MEMBER(start)},
          {8, MEMBER(end)},
          {10, MEMBER(deviceId)},
          {12, MEMBER(streamId)},
          {13, MEMBER(gridX)},
          {14, MEMBER(gridY)},
          {15, MEMBER(gridZ)},
          {16, MEMBER(blockX)},
          {17, MEMBER(blockY)},
          {18, MEMBER(blockZ)},
          {19, MEMBER(staticSharedMemory)},
          {20, MEMBER(dynamicSharedMemory)},
          {22, CORRELATION},
          {24, MEMBER(name)}};
}

template <class Record>
std::map<int, Member> copy_members(int correlation_id) {
  return {{0, MEMBER(kind)}, {1, MEMBER(copyKind)}, {5, MEMBER(bytes)},     {6, MEMBER(start)},
          {7, MEMBER(end)},  {8, MEMBER(deviceId)}, {10, MEMBER(streamId)}, {correlation_id, CORRELATION}};
}

std::map<int, Member> members_of(uint32_t kind) {
  if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) return kernel_members();
  if (kind == CUPTI_ACTIVITY_KIND_MEMCPY) return copy_members<CUpti_ActivityMemcpy5>(11);
  if (kind == CUPTI_ACTIVITY_KIND_MEMCPY2) return copy_members<CUpti_ActivityMemcpyPtoP4>(15);
  using Record = CUpti_ActivityMemset4;
  return {{0, MEMBER(kind)},     {2, MEMBER(bytes)},    {3, MEMBER(start)}, {4, MEMBER(end)},
          {5, MEMBER(deviceId)}, {7, MEMBER(streamId)}, {8, CORRELATION}};
}

size_t aligned(size_t offset, size_t to) { return (offset + to - 1) / to * to; }

}  // namespace

ChosenFields::ChosenFields(uint32_t kind, const void* config) {
  const auto* words = static_cast<const uint64_t*>(config);
  const std::map<int, Member> members = members_of(kind);
  for (const int id : std::span{reinterpret_cast<const int*>(words[3]), words[2]}) {
    const Member member = members.at(id);
    entries_.push_back({.id = id,
                        .offset = aligned(record_bytes_, member.chosen_bytes),
                        .bytes = member.chosen_bytes,
                        .alignment = member.chosen_bytes,
                        .whole_offset = member.offset,
                        .whole_bytes = member.bytes});
    record_bytes_ = entries_.back().offset + member.chosen_bytes;
  }
  record_bytes_ = aligned(record_bytes_, sizeof(uint64_t));
}

std::vector<uint8_t> ChosenFields::pick_from(const void* whole_record) const {
  std::vector<uint8_t> record(record_bytes_);
  for (const Entry& entry : entries_) {
    std::memcpy(&record[entry.offset], static_cast<const uint8_t*>(whole_record) + entry.whole_offset,
                entry.whole_bytes);
  }
  return record;
}

size_t ChosenFields::offset_of(size_t whole_offset) const {
  return std::ranges::find(entries_, whole_offset, &Entry::whole_offset)->offset;
}

std::vector<uint64_t> ChosenFields::layout() const {
  return {4 * sizeof(uint64_t), reinterpret_cast<uintptr_t>(entries_.data()), entries_.size(), record_bytes_};
}

}  // namespace fake
