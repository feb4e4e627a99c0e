#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "reports/cases/comparison.h"
#include "reports/cases/measurements.h"
#include "reports/text/quantities.h"

namespace gmt::reports::cases {
namespace {

constexpr std::array kArms{"plain", "prefetched", "faulting", "unused"};
constexpr std::array kCountedArms{"prefetched", "faulting"};
constexpr std::array kWorkloads{"product", "sort"};
// With four processes a side, chance alone puts all of one above all of the other once in 70 times.
constexpr size_t kRounds = 4;
constexpr double kHalfTheDocumentedEffect = 0.05;

// The counters slow the program, so they get short runs of their own and no time is taken from those.
Run timed_run(const char* arm) { return {{arm}, {{"GPUMEMTRACE_MANAGED", "off"}}}; }
Run counted_run(const char* arm) { return {{arm, "500"}, {{"GPUMEMTRACE_MANAGED", "on"}}}; }

std::optional<Spread> time_of(const Processes& all, const char* arm, const char* workload,
                              uint64_t Times::* statistic) {
  return spread_of(started_as(timed_run(arm), all), [&](const ProcessReport& process) -> Figure {
    const Variant* variant = timed_in(process, fmt::format("{}/{}", arm, workload));
    if (variant == nullptr || !variant->time_ns) return std::nullopt;
    return static_cast<double>((*variant->time_ns).*statistic);
  });
}

Claim slower_than_plain(const Processes& all, std::string statement, const char* arm,
                        uint64_t Times::* statistic) {
  std::vector<Verdict> verdicts;
  std::vector<std::string> evidence;
  for (const char* workload : kWorkloads) {
    const Claim one =
        compare({}, time_of(all, arm, workload, statistic), time_of(all, "plain", workload, statistic),
                Unit::kNanoseconds, kHalfTheDocumentedEffect);
    verdicts.push_back(one.verdict);
    evidence.push_back(fmt::format("The {}: {}", workload, one.evidence));
  }
  return {std::move(statement), any_of(verdicts), fmt::format("{}", fmt::join(evidence, " "))};
}

// The driver numbers its threads, differently in each process.
std::string stem_of(const std::string& thread) {
  return thread.substr(0, thread.find_first_of("0123456789"));
}

// Those of which every process with managed memory has more than any without.
Claim extra_threads(const Processes& all) {
  Claim claim{"Managed memory starts an extra thread.", Verdict::kNotMeasured,
              "The threads were not recorded."};
  const Processes plain = started_as(timed_run("plain"), all);
  const Processes unused = started_as(timed_run("unused"), all);
  const auto has_no_threads = [](const ProcessReport* process) { return process->threads.empty(); };
  if (plain.empty() || unused.empty() || std::ranges::any_of(all, has_no_threads)) return claim;
  std::map<std::string, std::string> extras;
  for (const std::string& thread : unused.front()->threads) {
    const auto count = [&](const ProcessReport* process) {
      return std::ranges::count(process->threads, stem_of(thread), stem_of);
    };
    if (count(std::ranges::min(unused, {}, count)) > count(std::ranges::max(plain, {}, count))) {
      extras[stem_of(thread)] = thread;
    }
  }
  std::vector<std::string> names;
  names.reserve(extras.size());
  for (const auto& [stem, thread] : extras) names.push_back(thread);
  claim.verdict = verdict_if(!names.empty());
  claim.evidence =
      fmt::format("{} at exit with one unused allocation, {} without. Extra: {}.",
                  counted(unused.front()->threads.size(), "thread"), plain.front()->threads.size(),
                  names.empty() ? "none" : fmt::format("{}", fmt::join(names, ", ")));
  return claim;
}

Chart times_of(const Processes& all, const char* workload) {
  Chart chart{workload};
  for (const auto& [name, statistic] :
       {std::pair{"p50", &Times::p50}, {"p99", &Times::p99}, {"total", &Times::total}}) {
    Series& series = chart.series.emplace_back(Series{name, Unit::kNanoseconds});
    for (const char* arm : kArms)
      series.points.push_back({.label = arm, .y = time_of(all, arm, workload, statistic)});
  }
  return chart;
}

Chart counters_of(const Processes& all) {
  Chart chart{"500 launches each, with counters"};
  const auto add = [&](const char* name, Unit unit, auto counter) {
    const auto sum = [&](const ProcessReport& process) {
      Figure total;
      for (const auto& allocation : process.managed) {
        if (const Count value = counter(allocation)) total = total.value_or(0) + static_cast<double>(*value);
      }
      return total;
    };
    Series& series = chart.series.emplace_back(Series{name, unit});
    for (const char* arm : kCountedArms) {
      series.points.push_back({.label = arm, .y = spread_of(started_as(counted_run(arm), all), sum)});
    }
  };
  add("prefetches", Unit::kCount, [](const auto& each) { return each.prefetches; });
  add("to the GPU", Unit::kBytes, [](const auto& each) { return each.to_device_bytes; });
  add("to the host", Unit::kBytes, [](const auto& each) { return each.to_host_bytes; });
  add("GPU faults", Unit::kCount, [](const auto& each) { return each.gpu_faults; });
  add("in faults", Unit::kNanoseconds, [](const auto& each) { return each.fault_ns; });
  return chart;
}

Evidence judge_managed_memory(const Processes& all) {
  const Claim prefetched =
      slower_than_plain(all, "Prefetched managed memory is slower.", "prefetched", &Times::p50);
  const Claim unused =
      slower_than_plain(all, "One unused managed allocation slows kernels.", "unused", &Times::p50);
  return {{{"Managed memory slows kernels that never fault.", any_of({prefetched.verdict, unused.verdict})},
           prefetched,
           unused,
           slower_than_plain(all, "Faults lengthen the tail (p99).", "faulting", &Times::p99),
           extra_threads(all)},
          {times_of(all, "product"), times_of(all, "sort"), counters_of(all)}};
}

// Each round starts with another arm, so that neither drift nor the place in a round favours one.
std::vector<Run> runs() {
  std::vector<Run> runs;
  for (size_t round = 0; round < kRounds; ++round) {
    for (size_t i = 0; i < kArms.size(); ++i) runs.push_back(timed_run(kArms.at((round + i) % kArms.size())));
  }
  for (const char* arm : kCountedArms) runs.push_back(counted_run(arm));
  return runs;
}

}  // namespace

Case managed_memory() {
  return {"managed-memory",
          "Is managed memory slower even when prefetched, and does one unused cudaMallocManaged slow every "
          "kernel?",
          "GTX 1070: about 10% for both, in a matrix product and a bitonic sort run 10,000 times, and an "
          "extra UVM thread appeared. V100: no effect, but identical runs took 1.66 ms and 1.80 ms.",
          runs(), judge_managed_memory};
}

}  // namespace gmt::reports::cases
