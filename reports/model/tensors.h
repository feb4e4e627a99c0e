// The part of a report that is about what fills a framework's cache.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "reports/model/census.h"
#include "reports/model/origin.h"
#include "reports/model/role.h"
#include "reports/model/sharing.h"
#include "reports/model/trouble.h"

namespace gmt::reports {

struct TensorLine {
  static constexpr std::string_view kDefinition = "tensor_line";

  TensorRole role = TensorRole::kOther;
  uint64_t bytes = 0;
  uint64_t count = 0;
  Origin origin;
  Text holder;
  TensorType type;
  Text module;

  static void describe(auto& self, auto&& field) {
    field("role", self.role,
          "From what holds them, or else from where they were made and how long they lived.");
    field("bytes", self.bytes, "As the allocator counts them, after its rounding.");
    field("count", self.count, "How many tensors.");
    Origin::describe(self.origin, field);
    field("holder", self.holder, "The path that a census found to them, or else to others of their stack.");
    TensorType::describe(self.type, field);
    field("module", self.module, "The path of the module that has them as weights, or whose pass made them.");
  }
};

struct RoleSeries {
  TensorRole role = TensorRole::kOther;
  std::vector<uint64_t> bytes;

  static void describe(auto& self, auto&& field) {
    field("role", self.role, "As in an allocator's ledger.");
    field("bytes", self.bytes, "Live from each time until the next.");
  }
};

struct StepCount {
  uint64_t time_ns = 0;
  uint64_t steps = 0;

  static void describe(auto& self, auto&& field) {
    field("time_ns", self.time_ns, "The end of an epoch in which a backward pass began.");
    field("steps", self.steps, "How many backward passes the process had begun by then.");
  }
};

struct TensorTimeline {
  std::vector<uint64_t> time_ns;
  std::vector<uint64_t> reserved_bytes;
  std::vector<RoleSeries> series;
  std::optional<std::vector<StepCount>> steps;

  static void describe(auto& self, auto&& field) {
    field("time_ns", self.time_ns, "The highest, the lowest and the last moment of each stretch of the run.");
    field("reserved_bytes", self.reserved_bytes, "What the allocator held at each.");
    field("series", self.series, "One per role that has anything at one of them.");
    field("steps", self.steps, "At most 64, in order of time; null outside training.");
  }
};

struct SegmentPiece {
  uint64_t offset_bytes = 0;
  uint64_t bytes = 0;
  TensorRole role = TensorRole::kOther;

  static void describe(auto& self, auto&& field) {
    field("offset_bytes", self.offset_bytes, "From the segment's start.");
    field("bytes", self.bytes, "Of tensors of one role that lie side by side.");
    field("role", self.role, "As in an allocator's ledger.");
  }
};

struct Segment {
  uint64_t bytes = 0;
  uint64_t live_bytes = 0;
  uint64_t largest_free_bytes = 0;
  std::optional<std::vector<SegmentPiece>> pieces;

  static void describe(auto& self, auto&& field) {
    field("bytes", self.bytes, "One block from the driver, or a mapped run of an expandable segment.");
    field("live_bytes", self.live_bytes, "What tensors take of it.");
    field("largest_free_bytes", self.largest_free_bytes, "Its largest hole.");
    field("pieces", self.pieces, "What is live, by offset; null once the report has too many.");
  }
};

struct TensorGrowth {
  uint64_t bytes = 0;
  uint64_t times = 0;
  Count steps;
  uint64_t first_ns = 0;
  uint64_t last_ns = 0;
  bool keeps_graph = false;
  bool released = false;
  std::optional<bool> replaces;
  Count bytes_a_minute;
  std::vector<TensorLine> ledger;
  std::optional<Sent> sent;
  TensorHolders holders;

  static void describe(auto& self, auto&& field) {
    field("bytes", self.bytes, "What piled up.");
    field("times", self.times, "How often the pile grew.");
    field("steps", self.steps, "The backward passes meanwhile; null if there was none.");
    field("first_ns", self.first_ns, "When its oldest tensor was made.");
    field("last_ns", self.last_ns, "When its newest was.");
    field("keeps_graph", self.keeps_graph, "Whether it holds what several operations saved for backward.");
    field("released", self.released, "Whether the program let it go when the work on it was done.");
    field("replaces", self.replaces,
          "Whether each tensor is freed for a larger one, as with torch.cat in a loop.");
    field("bytes_a_minute", self.bytes_a_minute, "How fast it grew.");
    field("ledger", self.ledger, "Largest first. Sums to bytes.");
    field("sent", self.sent, "Null unless most of it was sent to other processes.");
    field("holders", self.holders, "Those that keep it, each with all that it held; null without a census.");
  }
};

// An allocator at a moment when memory was lacking.
struct CacheState {
  static constexpr std::string_view kDefinition = "cache_state";

  uint64_t time_ns = 0;
  uint64_t live_bytes = 0;
  uint64_t reserved_bytes = 0;
  Count largest_free_bytes;
  Count last_free_bytes;
  Count releasable_bytes;
  std::vector<TensorLine> ledger;
  std::vector<TensorLine> pinning;
  std::optional<TensorGrowth> growth;
  TensorHolders holders;

  static void describe(auto& self, auto&& field) {
    field("time_ns", self.time_ns, "Since the start of the recording.");
    field("live_bytes", self.live_bytes, "What its tensors took.");
    field("reserved_bytes", self.reserved_bytes, "What it had from the driver.");
    field("largest_free_bytes", self.largest_free_bytes, "The largest hole; null in a driver's pool.");
    field("last_free_bytes", self.last_free_bytes,
          "The hole at the end of a preallocated pool, which a larger pool would extend; null in any other.");
    field("releasable_bytes", self.releasable_bytes, "Its segments or pages that held no tensor.");
    field("ledger", self.ledger, "Largest first. Sums to live_bytes.");
    field("pinning", self.pinning, "The tensors in segments that were at least a quarter free.");
    field("growth", self.growth, "What had piled up until then; null if nothing had.");
    field("holders", self.holders, "Of its tensors, largest first; null without a census.");
  }
};

struct RefusalReport {
  uint64_t count = 0;
  bool recovered = false;
  uint64_t bytes = 0;
  Phase phase = Phase::kOther;
  uint64_t steps = 0;
  uint64_t earlier_peak_live_bytes = 0;
  Count free_bytes;
  Count cap_bytes;
  CacheState cache;
  std::vector<Holder> holders;
  Origin origin;

  static void describe(auto& self, auto&& field) {
    field("count", self.count, "How many there were. The rest is about the first that stood, or the last.");
    field("recovered", self.recovered, "Whether the program went on with its work.");
    field("bytes", self.bytes, "The tensor's size.");
    field("phase", self.phase, "What the program was doing.");
    field("steps", self.steps, "How many backward passes it had begun.");
    field("earlier_peak_live_bytes", self.earlier_peak_live_bytes, "The most that its tensors had taken.");
    field("free_bytes", self.free_bytes, "The GPU's free memory.");
    field("cap_bytes", self.cap_bytes,
          "What the allocator was allowed to reserve, as its own message rounds it.");
    field("cache", self.cache, "The allocator then.");
    field("holders", self.holders, "What the process held on the GPU then, largest first.");
    Origin::describe(self.origin, field);
  }
};

struct SubAllocation {
  bool preallocates = false;
  bool shares_blocks = false;
  uint64_t unknown_frees = 0;
  uint64_t overlaps = 0;
  std::optional<Site> first_overlap_site;
  uint64_t strays = 0;
  std::optional<Site> first_stray_site;

  static void describe(auto& self, auto&& field) {
    field("preallocates", self.preallocates, "Whether it took a block far beyond what it had needed.");
    field("shares_blocks", self.shares_blocks,
          "Whether another allocator uses its blocks. They count as those of the first to use them.");
    field("unknown_frees", self.unknown_frees, "Frees of an address at which nothing live began.");
    field("overlaps", self.overlaps, "Allocations on top of live ones, which were then taken as freed.");
    field("first_overlap_site", self.first_overlap_site, "Where the first of those was made.");
    field("strays", self.strays, "Allocations that lay in no memory of this GPU.");
    field("first_stray_site", self.first_stray_site, "Where the first of those to end was made.");
  }
};

struct PrivatePool {
  uint64_t reserved_bytes = 0;
  uint64_t live_bytes = 0;
  std::optional<Site> site;

  static void describe(auto& self, auto&& field) {
    field("reserved_bytes", self.reserved_bytes, "Its segments, which no other tensor can use.");
    field("live_bytes", self.live_bytes, "Its tensors. A graph uses the rest too, whenever it is replayed.");
    field("site", self.site, "The line that made its first tensor.");
  }
};

struct AllocatorReport {
  std::string name;
  bool seen_inside = false;
  uint64_t held_at_peak_bytes = 0;
  Count peak_reserved_bytes;
  Count peak_live_bytes;
  Count end_reserved_bytes;
  Count end_live_bytes;
  Count peak_ns;
  Count peak_step;
  std::optional<Phase> peak_phase;
  Count reserved_at_peak_bytes;
  Count tensors;
  Count mismatch_bytes;
  std::vector<TensorLine> ledger;
  std::vector<TensorLine> end_ledger;
  std::vector<Segment> segments;
  uint64_t omitted_segments = 0;
  std::optional<TensorTimeline> timeline;
  std::optional<bool> expandable;
  Count unreachable_bytes;
  std::optional<TensorGrowth> growth;
  std::optional<RefusalReport> refusal;
  std::optional<CacheState> at_failed_call;
  std::optional<SubAllocation> sub_allocation;
  std::optional<CensusReport> census;
  TensorHolders holders;
  std::optional<std::vector<PrivatePool>> pools;
  std::optional<ReplayReport> replay;
  Count cap_bytes;

  // Null if there was none, or the program got over it.
  [[nodiscard]] const RefusalReport* unrecovered_refusal() const {
    return refusal && !refusal->recovered ? &*refusal : nullptr;
  }
  [[nodiscard]] uint64_t idle_bytes() const {
    return peak_reserved_bytes.value_or(0) - std::min(peak_reserved_bytes, peak_live_bytes).value_or(0);
  }
  // Whether it reserved so much more than its tensors ever took that it is worth asking why.
  [[nodiscard]] bool lay_idle() const {
    const uint64_t needed_bytes = peak_live_bytes.value_or(0);
    return idle_bytes() >= std::max(512 * kMiB, needed_bytes - needed_bytes / 4);
  }
  [[nodiscard]] uint64_t idle_pool_bytes() const {
    uint64_t bytes = 0;
    for (const PrivatePool& pool : listed(pools))
      bytes += pool.reserved_bytes - std::min(pool.reserved_bytes, pool.live_bytes);
    return bytes;
  }

  static void describe(auto& self, auto&& field) {
    field("name", self.name,
          "pytorch, xla, tensorflow, cupy, rmm, onnxruntime, or a name given through the C interface.");
    field("seen_inside", self.seen_inside, "Whether its tensors were recorded. If not, they are unknown.");
    field("held_at_peak_bytes", self.held_at_peak_bytes, "Its lines in the device's ledger, summed.");
    field("peak_reserved_bytes", self.peak_reserved_bytes, "The most that it had from the driver.");
    field("peak_live_bytes", self.peak_live_bytes, "The most that its tensors took.");
    field("end_reserved_bytes", self.end_reserved_bytes,
          "At the program's last allocation or launch, or at the last record if it did not exit.");
    field("end_live_bytes", self.end_live_bytes, "At the same moment.");
    field("peak_ns", self.peak_ns, "When its tensors first peaked, since the start of the recording.");
    field("peak_step", self.peak_step,
          "From 1, with one step for each backward pass; null outside training.");
    field("peak_phase", self.peak_phase, "What the program was doing then.");
    field("reserved_at_peak_bytes", self.reserved_at_peak_bytes, "What it had from the driver then.");
    field("tensors", self.tensors, "How many it made.");
    field("mismatch_bytes", self.mismatch_bytes,
          "The most by which its own total of live bytes differed from ours; null if it gives none.");
    field("ledger", self.ledger, "At its tensors' peak, largest first. Sums to peak_live_bytes.");
    field("end_ledger", self.end_ledger, "At its end. Sums to end_live_bytes.");
    field("segments", self.segments, "At its tensors' peak, largest first. A driver's pool shows none.");
    field("omitted_segments", self.omitted_segments, "How many smaller ones there were.");
    field("timeline", self.timeline, "Its tensors over time. Their peak is one of its moments.");
    field("expandable", self.expandable,
          "Whether its segments are expandable; null in a driver's pool or with `carving`.");
    field(
        "unreachable_bytes", self.unreachable_bytes,
        "What it reserved although an empty segment was large enough, which is another stream's or graph's.");
    field("growth", self.growth,
          "Tensors that piled up for as long as the program worked; null if none did.");
    field("refusal", self.refusal, "A request that it refused; null if there was none.");
    field("at_failed_call", self.at_failed_call,
          "The allocator's state when the driver last refused memory to other code.");
    field("carving", self.sub_allocation,
          "Of XLA's and a program's own, whose segments are the blocks that their tensors lay in.");
    field("census", self.census, "The latest look at who holds its tensors; null if there was none.");
    field("holders", self.holders,
          "At that census, largest first. With its unheld_bytes, sums to its live_bytes.");
    field("pools", self.pools,
          "Private ones, such as graphs', at its end, largest first; null if it has none.");
    field("replay", self.replay,
          "Of its events through a model; null unless it ran out, lay idle, or `report --full` asked.");
    field("cap_bytes", self.cap_bytes, "The program's last cap on PyTorch's cache; null if none was seen.");
  }
};

}  // namespace gmt::reports
