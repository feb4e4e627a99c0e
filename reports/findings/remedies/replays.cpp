#include "reports/findings/remedies/replays.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "reports/findings/remedies/remedies.h"
#include "reports/predict/replay.h"
#include "reports/text/quantities.h"

namespace gmt::reports {
namespace {

bool has_remedies(const AllocatorReport& allocator) {
  // A driver's pool has no segments of its own.
  return allocator.seen_inside &&
         (allocator.name == "xla" || (allocator.name == "pytorch" && allocator.expandable.has_value()));
}

struct Room {
  predict::Limits limits;
  size_t first_limited = 0;
};

// A neighbour may have come, or the cap been set, only after the cache had been larger.
Room room_at(const RefusalReport& refusal, const predict::Witness& witness, size_t requests) {
  // PyTorch's message gives a cap with two decimals of a GiB.
  constexpr uint64_t kCapRoundingBytes = 6 * kMiB;
  const uint64_t reserved_bytes = refusal.cache.reserved_bytes;
  Room room;
  if (refusal.free_bytes)
    room.limits.room_bytes =
        reserved_bytes + *refusal.free_bytes - std::min(*refusal.free_bytes, kMarginBytes);
  if (refusal.cap_bytes)
    room.limits.cap_bytes = *refusal.cap_bytes - std::min(*refusal.cap_bytes, kCapRoundingBytes);
  for (size_t request = 0; request < std::min(requests, witness.reserved_bytes.size()); ++request) {
    const uint64_t bytes = witness.reserved_bytes[request];
    if (bytes - std::min(bytes, kMarginBytes) > std::min(room.limits.room_bytes, room.limits.cap_bytes))
      room.first_limited = request + 1;
  }
  return room;
}

// It has as many tensors as it had a while ago, and they are larger.
bool is_kv_cache_growing(const predict::Script& script) {
  const auto cache_after = [&](size_t step) {
    std::pair<uint64_t, uint64_t> count_and_bytes;
    for (const uint32_t index : predict::live_after(script, step)) {
      if (script.requests[index].role != TensorRole::kKvCache) continue;
      ++count_and_bytes.first;
      count_and_bytes.second += script.requests[index].bytes;
    }
    return count_and_bytes;
  };
  constexpr uint64_t kBeingReplaced = 2;
  const auto [earlier_count, earlier_bytes] = cache_after(script.steps.size() * 3 / 4);
  const auto [count, bytes] = cache_after(script.steps.size());
  return earlier_count > 0 && count <= earlier_count + kBeingReplaced &&
         bytes / std::max<uint64_t>(count, 1) > earlier_bytes / earlier_count;
}

// What its live tensors are larger than those that they replaced, whose frees came next.
uint64_t kv_cache_step_bytes(const predict::Script& script) {
  using enum predict::Step::Kind;
  std::map<uint32_t, uint64_t> gained_bytes;
  std::vector<uint32_t> unpaired;
  for (const predict::Step step : script.steps) {
    const bool is_free = step.kind == kFree || step.kind == kFreeLater;
    if ((!is_free && step.kind != kAllocate) || script.requests[step.index].role != TensorRole::kKvCache)
      continue;
    if (!is_free) {
      unpaired.push_back(step.index);
      continue;
    }
    const uint64_t freed_bytes = script.requests[step.index].bytes;
    for (const uint32_t index : std::exchange(unpaired, {}))
      gained_bytes[index] =
          script.requests[index].bytes - std::min(script.requests[index].bytes, freed_bytes);
    gained_bytes.erase(step.index);
  }
  uint64_t bytes = 0;
  for (const auto& [index, gain] : gained_bytes) bytes += gain;
  return bytes;
}

predict::Script unfragmented(predict::Script script) {
  script.settings.is_expandable = true;
  for (predict::Request& request : script.requests) request.pool = 0;
  return script;
}

ReplayReport replay_of(ReplayedRun& run, uint32_t device, const AllocatorReport& allocator) {
  predict::RecordedScript* recorded = run.script_of(device, allocator.name);
  if (recorded == nullptr) return {};
  ReplayReport report{run.calibrate(*recorded)};
  if (report.problem) return report;
  const std::optional<predict::Script> refused = until_refusal(*recorded, allocator);
  const predict::Script& script = refused ? *refused : recorded->script;
  std::optional<Room> room;
  if (refused && allocator.refusal && script.model == predict::Script::Model::kPytorch) {
    const auto requests = static_cast<size_t>(
        std::ranges::count(script.steps, predict::Step::Kind::kAllocate, &predict::Step::kind));
    room = room_at(*allocator.refusal, recorded->witness, requests - 1);
    if (predict::replay(script, room->limits, room->first_limited).fits)
      return {"the model of PyTorch's allocator grants the request that was refused"};
    report.fits_unfragmented = predict::replay(unfragmented(script), room->limits, room->first_limited).fits;
    if (is_kv_cache_growing(script)) report.kv_cache_step_bytes = known(kv_cache_step_bytes(script));
  }
  // Given room, a cache keeps all that its limit made it release. Nobody needs to save that.
  const auto peak_of = [&](const predict::Script& tried) {
    return room ? predict::peak_with_retries(tried) : predict::replay(tried).peak_reserved_bytes;
  };
  const uint64_t peak_bytes = peak_of(script);
  for (RemedyTrial& trial : trials_for({script, run.process(), allocator, run.sites()})) {
    trial.remedy.saving_bytes = peak_bytes - std::min(peak_bytes, peak_of(trial.script));
    if (room) trial.remedy.fits = predict::replay(trial.script, room->limits, room->first_limited).fits;
    report.remedies.push_back(std::move(trial.remedy));
  }
  keep_worthwhile(report.remedies, peak_bytes, !room);
  return report;
}

}  // namespace

std::optional<predict::Script> until_refusal(const predict::RecordedScript& recorded,
                                             const AllocatorReport& allocator) {
  const RefusalReport* refusal = allocator.unrecovered_refusal();
  if (refusal == nullptr) return std::nullopt;
  for (const auto& [time_ns, steps, request] : recorded.refusals | std::views::reverse) {
    if (time_ns > refusal->cache.time_ns) continue;
    predict::Script script = recorded.script;
    script.steps.resize(steps);
    script.steps.push_back({predict::Step::Kind::kAllocate, static_cast<uint32_t>(script.requests.size())});
    script.requests.push_back(request);
    return script;
  }
  return std::nullopt;
}

bool calls_for_replay(const ProcessReport& process) {
  return std::ranges::any_of(process.devices, [](const DeviceReport& device) {
    return std::ranges::any_of(device.all_allocators(), [](const AllocatorReport& allocator) {
      return has_remedies(allocator) && (allocator.unrecovered_refusal() != nullptr ||
                                         (allocator.name == "pytorch" && allocator.lay_idle()));
    });
  });
}

void add_replays(std::istream& in, Symbolizer& symbolizer, ProcessReport& process) {
  std::optional<ReplayedRun> run;
  Text problem;
  try {
    run.emplace(in, symbolizer);
  } catch (const predict::Unplayable& error) {
    problem = why_unplayable(error);
  }
  for (DeviceReport& device : process.devices) {
    if (!device.allocators) continue;
    for (AllocatorReport& allocator : *device.allocators) {
      if (has_remedies(allocator))
        allocator.replay = run ? replay_of(*run, device.ordinal, allocator) : ReplayReport{problem};
    }
  }
}

}  // namespace gmt::reports
