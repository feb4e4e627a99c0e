#include "reports/replay/memory/managed_memory.h"

#include <algorithm>
#include <functional>
#include <ranges>

namespace gmt::reports {
namespace {

using recording::Action;
using Kind = recording::Migration::Kind;

constexpr size_t kMaxFollowed = 4096;
constexpr size_t kMaxReported = 100;
// Faults and migrations name the start of a page, which a small allocation can lie inside. A prefetch names
// the program's own pointer.
constexpr uint64_t kPageBytes = 4096;

auto weight(const ManagedAllocation& allocation) { return std::pair{allocation.fault_ns, allocation.bytes}; }

void increase(Count& count, uint64_t amount) { count = count.value_or(0) + amount; }

}  // namespace

void ManagedMemory::add(const recording::TimingState& state) {
  if (state.state == recording::TimingState::State::kCountingManaged) counting_problem_ = state.detail;
}

void ManagedMemory::add(const recording::Call& call) {
  if (call.result != 0) return;
  if (call.action == Action::kAcquire && call.resource == recording::Resource::kManagedMemory) {
    if (allocations_.size() == kMaxFollowed) make_room();
    allocations_.push_back({call, {.bytes = call.bytes}});
  } else if (call.action == Action::kPrefetch) {
    if (ManagedAllocation* counts = find(call.handle, 1, call.start_ns)) {
      ++counts->prefetches;
      counts->prefetched_bytes += call.bytes;
    }
  }
}

// The older half has had its counts, so only the part of it that could be reported stays.
void ManagedMemory::make_room() {
  const auto middle = allocations_.begin() + kMaxFollowed / 2;
  const auto kept = allocations_.begin() + kMaxFollowed / 4;
  std::ranges::nth_element(allocations_.begin(), kept, middle, std::greater{},
                           [](const Allocation& a) { return weight(a.counts); });
  std::ranges::sort(allocations_.begin(), kept, {}, [](const Allocation& a) { return a.call.start_ns; });
  allocations_.erase(kept, middle);
}

ManagedAllocation* ManagedMemory::find(uint64_t address, uint64_t alignment_bytes, uint64_t time_ns) {
  for (Allocation& allocation : allocations_ | std::views::reverse) {
    const recording::Call& call = allocation.call;
    const bool contains =
        address >= call.handle - call.handle % alignment_bytes && address < call.handle + call.bytes;
    if (contains && call.start_ns <= time_ns) return &allocation.counts;
  }
  return nullptr;
}

void ManagedMemory::add(const recording::Migration& migration) {
  ManagedAllocation* counts = find(migration.address, kPageBytes, migration.start_ns);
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

void ManagedMemory::report(CallSites& sites, ProcessReport& process) const {
  std::vector<Allocation> ranked = allocations_;
  std::ranges::stable_sort(ranked, std::greater{},
                           [](const Allocation& allocation) { return weight(allocation.counts); });
  ranked.resize(std::min(ranked.size(), kMaxReported));
  for (auto& [call, counts] : ranked) {
    counts.origin = sites.origin(call);
    for (Count* count : {&counts.to_device_bytes, &counts.to_host_bytes, &counts.gpu_faults,
                         &counts.cpu_faults, &counts.fault_ns}) {
      if (counting_problem_ == "") increase(*count, 0);
    }
    process.managed.push_back(std::move(counts));
  }

  const auto may_fault = [](const ManagedAllocation& allocation) {
    return allocation.prefetched_bytes < allocation.bytes;
  };
  if (process.managed.empty() || counting_problem_ == "") return;
  if (counting_problem_) {
    process.notes.push_back("Managed memory's faults were not counted: " + *counting_problem_ + ".");
  } else if (std::ranges::any_of(process.managed, may_fault) && !process.kernels.empty()) {
    process.notes.emplace_back(
        "Some managed memory is not prefetched. `gpumemtrace run --managed` counts its faults, with timing "
        "on, and slows the program.");
  }
}

}  // namespace gmt::reports
