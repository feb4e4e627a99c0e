// A documented case: what to run, and how to tell from the recordings whether it happens on this GPU.
#pragma once

#include <map>

#include "reports/model/report.h"

namespace gmt::reports::cases {

enum class Verdict : uint8_t { kReproduced, kNotOnThisGpu, kWithinNoise, kNotMeasured };
constexpr auto names_of(Verdict /*tag*/) {
  return std::to_array<std::string_view>({"reproduced", "not on this GPU", "within noise", "not measured"});
}

// One statement that was documented or asked about, put to the test.
struct Claim {
  std::string statement;
  Verdict verdict = Verdict::kNotMeasured;
  std::string evidence;
};

// One figure as several processes measured it.
struct Spread {
  double median = 0;
  double low = 0;
  double high = 0;
  size_t processes = 0;
};

enum class Unit : uint8_t { kCount, kBytes, kNanoseconds, kBytesPerSecond, kReadsPerSecond, kShare };

struct Point {
  std::string label;
  std::optional<double> x;  // Null where the points are arms, not a sweep.
  std::optional<Spread> y;  // Null if it was not measured.
};

struct Series {
  std::string name;
  Unit unit = Unit::kCount;
  std::vector<Point> points;
};

// Its series all have the same labels, in the same order.
struct Chart {
  std::string axis;
  std::vector<Series> series;
};

struct Evidence {
  std::vector<Claim> claims;  // The first answers the case's question.
  std::vector<Chart> charts;
};

// One process to start. `diff` takes equal arguments for repeats, so runs that differ at all differ in them.
struct Run {
  std::vector<std::string> arguments;
  std::map<std::string, std::string> variables;
  bool may_run_out_of_memory = false;  // That is then a result, not a fault.
};

using Processes = std::vector<const ProcessReport*>;

struct Case {
  std::string name;  // Also of its program.
  std::string question;
  std::string documented;
  std::vector<Run> runs;  // In the order to start them.
  Evidence (*judge)(const Processes&) = nullptr;
};

Case local_memory();
Case shared_reads();
Case managed_memory();
Case large_extent();
Case block_size();

}  // namespace gmt::reports::cases
