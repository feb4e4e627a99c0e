#include "tally/memory/managed_memory.h"

#include <algorithm>
#include <functional>
#include <ranges>

namespace gmt::tally {
namespace {

using recording::Action;
using Kind = recording::Migration::Kind;

constexpr size_t kMaxFollowed = 4096;
// Faults and migrations name the start of a page, which a small allocation can lie inside. A prefetch names
// the program's own pointer.
constexpr uint64_t kPageBytes = 4096;

void increase(Count& count, uint64_t amount) { count = count.value_or(0) + amount; }

}  // namespace

void ManagedMemory::add(const recording::TimingState& state) {
  if (state.state == recording::TimingState::State::kCountingManaged) counting_problem = state.detail;
}

void ManagedMemory::add(const recording::Call& call) {
  if (call.result != 0) return;
  if (call.action == Action::kAcquire && call.resource == recording::Resource::kManagedMemory) {
    if (allocations.size() >= kMaxFollowed) make_room();
    allocations.push_back({call});
  } else if (call.action == Action::kPrefetch) {
    if (Allocation* counts = find(call.handle, 1, call.start_ns)) {
      ++counts->prefetches;
      counts->prefetched_bytes += call.bytes;
    }
  }
}

void ManagedMemory::make_room() {
  const auto middle = allocations.begin() + std::ssize(allocations) / 2;
  const auto kept = allocations.begin() + std::ssize(allocations) / 4;
  std::ranges::nth_element(allocations.begin(), kept, middle, std::greater{}, &Allocation::weight);
  std::ranges::sort(allocations.begin(), kept, {}, [](const Allocation& a) { return a.call.start_ns; });
  allocations.erase(kept, middle);
}

ManagedMemory::Allocation* ManagedMemory::find(uint64_t address, uint64_t alignment_bytes, uint64_t time_ns) {
  for (Allocation& allocation : allocations | std::views::reverse) {
    const recording::Call& call = allocation.call;
    const bool contains =
        address >= call.handle - call.handle % alignment_bytes && address < call.handle + call.bytes;
    if (contains && call.start_ns <= time_ns) return &allocation;
  }
  return nullptr;
}

void ManagedMemory::add(const recording::Migration& migration) {
  Allocation* counts = find(migration.address, kPageBytes, migration.start_ns);
  if (counts == nullptr) return;
  switch (migration.kind) {
    case Kind::kToDevice: return increase(counts->to_device_bytes, migration.amount);
    case Kind::kToHost: return increase(counts->to_host_bytes, migration.amount);
    case Kind::kCpuFault: return increase(counts->cpu_faults, migration.amount);
    case Kind::kGpuFaults:
      increase(counts->gpu_faults, migration.amount);
      return increase(counts->fault_ns, migration.duration_ns);
  }
}

}  // namespace gmt::tally
