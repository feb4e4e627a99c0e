// Sizes are the same in every process, so each arm runs once and no verdict here is "within noise".
#include <fmt/format.h>

#include <algorithm>

#include "reports/cases/comparison.h"
#include "reports/cases/measurements.h"
#include "reports/text/quantities.h"

namespace gmt::reports::cases {
namespace {

constexpr std::array<uint64_t, 4> kSweptFrameBytes{400, 4000, 40000, 400000};
constexpr uint64_t kAskedFrameBytes = 40000;
constexpr std::array kOptions{"", "--small-limits", "--resize-to-max", "--give-back"};
// Sizes closer than this count as equal: the pool is rounded, and a polled figure includes loaded code.
constexpr double kTolerance = 0.05;

Run sweep_run() {
  Run run{.may_run_out_of_memory = true};
  for (const uint64_t bytes : kSweptFrameBytes) run.arguments.push_back(std::to_string(bytes));
  return run;
}

// The small frame that follows shows whether the driver shrinks the pool by itself.
Run option_run(const std::string& option) {
  Run run{.arguments = {std::to_string(kAskedFrameBytes), std::to_string(kSweptFrameBytes.front())},
          .may_run_out_of_memory = true};
  if (!option.empty()) run.arguments.push_back(option);
  return run;
}

const ProcessReport* process_of(const Run& run, const Processes& all) {
  const Processes processes = started_as(run, all);
  return processes.empty() ? nullptr : processes.front();
}

const Resize* resize_for(const ProcessReport* process, uint64_t frame_bytes) {
  if (process == nullptr) return nullptr;
  const std::vector<Resize>& resizes = process->devices.front().local_memory;
  const auto resize = std::ranges::find(resizes, Count{frame_bytes}, &Resize::frame_bytes);
  return resize == resizes.end() ? nullptr : &*resize;
}

bool ran(const ProcessReport* process, uint64_t frame_bytes) {
  return process != nullptr &&
         std::ranges::count(process->kernels, Count{frame_bytes}, &Kernel::frame_bytes) > 0;
}

// Null unless the large frame ran: a run that had no room for it says nothing about an option.
Count pool_in(const ProcessReport* process, std::vector<LedgerLine> DeviceReport::* ledger) {
  if (process == nullptr || !ran(process, kAskedFrameBytes)) return std::nullopt;
  uint64_t bytes = 0;
  for (const LedgerLine& line : process->devices.front().*ledger) {
    if (line.category == Category::kLocalMemory) bytes += line.bytes;
  }
  return bytes;
}

Claim reserved_for_all(const ProcessReport* process) {
  Claim claim{"A one-thread launch reserves its frame for every thread that the GPU could hold.",
              Verdict::kNotMeasured, "The 40,000 B kernel did not run."};
  const Count pool = pool_in(process, &DeviceReport::ledger);
  if (process == nullptr || !pool) return claim;
  const DeviceReport& device = process->devices.front();
  const uint64_t threads = device.sms.value_or(0) * device.threads_per_sm.value_or(0);
  if (threads == 0) return {claim.statement, Verdict::kNotMeasured, "The GPU's size was not recorded."};
  return {claim.statement, verdict_if(share_of(*pool, kAskedFrameBytes * threads) > 1 - kTolerance),
          fmt::format("The pool holds {}; {} B x {} threads are {}.", size_text(*pool),
                      grouped(kAskedFrameBytes), grouped(threads), size_text(kAskedFrameBytes * threads))};
}

Claim grows_at_launch(const ProcessReport* process) {
  const std::string statement = "It happens at the launch, not at start-up.";
  if (!ran(process, kAskedFrameBytes))
    return {statement, Verdict::kNotMeasured, "The 40,000 B kernel did not run."};
  const Resize* resize = resize_for(process, kAskedFrameBytes);
  if (resize == nullptr) return {statement, Verdict::kNotOnThisGpu, "The launch did not resize the pool."};
  return {statement, verdict_if(resize->change_bytes > 0),
          fmt::format("{} in {}.", size_change_text(resize->change_bytes), resize->origin.name_as_written())};
}

Claim largest_frame_fails(const ProcessReport* process) {
  const std::string statement = "A frame of 400,000 B fails, though the limit is 512 KB.";
  if (const Resize* resize = resize_for(process, kSweptFrameBytes.back());
      resize != nullptr && resize->failed) {
    return {statement, Verdict::kReproduced,
            fmt::format("The driver was refused {}.",
                        resize->refused_bytes ? size_text(*resize->refused_bytes) : "the pool")};
  }
  if (ran(process, kSweptFrameBytes.back())) return {statement, Verdict::kNotOnThisGpu, "It ran."};
  return {statement, Verdict::kNotMeasured, "No such launch was recorded."};
}

// Whether the pool at exit is smaller with the option than without, held against `expects_smaller`.
Claim effect_of(const Processes& all, const char* option, bool expects_smaller, std::string statement) {
  const Count without = pool_in(process_of(option_run(""), all), &DeviceReport::end_ledger);
  const Count with = pool_in(process_of(option_run(option), all), &DeviceReport::end_ledger);
  if (!with || !without)
    return {std::move(statement), Verdict::kNotMeasured, "The 40,000 B kernel did not run both ways."};
  const bool is_smaller = *with < *without && share_of(*with, *without) < 1 - kTolerance;
  return {
      std::move(statement), verdict_if(is_smaller == expects_smaller),
      fmt::format("The pool ends at {} with it and at {} without.", size_text(*with), size_text(*without))};
}

// An unchanged pool proves something only if the driver took the limits.
Claim limits_do_not_help(const Processes& all) {
  constexpr const char* kOption = "--small-limits";
  Claim claim =
      effect_of(all, kOption, false, "Shrinking the printf buffer and the device heap does not help.");
  const ProcessReport* process = process_of(option_run(kOption), all);
  for (const char* name : {"printf_fifo", "malloc_heap"}) {
    if (process != nullptr && std::ranges::count(process->limits, name, &Limit::name) == 0) {
      return {claim.statement, Verdict::kNotMeasured, fmt::format("The limit {} was not set.", name)};
    }
  }
  return claim;
}

std::optional<Spread> exactly(const Count& bytes) {
  if (!bytes) return std::nullopt;
  const auto value = static_cast<double>(*bytes);
  return Spread{value, value, value, 1};
}

Chart pool_by_frame(const ProcessReport* process) {
  Series pools{"pool after the launch", Unit::kBytes};
  Series refusals{"refused", Unit::kBytes};
  // A frame that fits resizes nothing, so it runs in the pool that the next resize finds.
  Count next_found = pool_in(process, &DeviceReport::end_ledger);
  for (auto frame = kSweptFrameBytes.rbegin(); frame != kSweptFrameBytes.rend(); ++frame) {
    const Resize* resize = resize_for(process, *frame);
    const std::optional<Spread> pool = exactly(resize != nullptr ? resize->after_bytes : next_found);
    const std::string label = grouped(*frame) + " B";
    const auto x = static_cast<double>(*frame);
    pools.points.insert(pools.points.begin(), {label, x, ran(process, *frame) ? pool : std::nullopt});
    refusals.points.insert(refusals.points.begin(),
                           {label, x, resize != nullptr ? exactly(resize->refused_bytes) : std::nullopt});
    if (resize != nullptr) next_found = resize->before_bytes;
  }
  return {"frame", {pools, refusals}};
}

Evidence judge_local_memory(const Processes& all) {
  const ProcessReport* sweep = process_of(sweep_run(), all);
  const ProcessReport* plain = process_of(option_run(""), all);
  return {
      {reserved_for_all(plain), grows_at_launch(plain), largest_frame_fails(sweep), limits_do_not_help(all),
       effect_of(all, "--resize-to-max", false, "The flag cudaDeviceLmemResizeToMax does not help."),
       effect_of(all, "--give-back", true, "Setting the stack limit back gives the pool back.")},
      {pool_by_frame(sweep)}};
}

}  // namespace

Case local_memory() {
  std::vector runs{sweep_run()};
  for (const char* option : kOptions) runs.push_back(option_run(option));
  return {"local-memory", "Why does a one-thread kernel with a 40 KB local array take hundreds of MB?",
          "GTX 460: a frame of 400 B took 39 MB, 4 KB took 69 MB, 40 KB took 400 MB, and 400 KB crashed. It "
          "happened at the launch, and a smaller printf buffer and device heap changed nothing.",
          runs, judge_local_memory};
}

}  // namespace gmt::reports::cases
