// Writes the recording of a program that made any number of timed launches, with no GPU.
#include <cstdio>
#include <exception>
#include <random>
#include <string>
#include <vector>

#include "recording/timings.h"
#include "recording/writer.h"

namespace {

using namespace gmt::recording;

constexpr Id kKernels = 200;
constexpr size_t kBatchBytes = size_t{8} << 10U;

LiveCounter add_kernel(Writer& writer, Id id) {
  const Dim3 grid{id, 1, 1};
  const Dim3 block{128, 1, 1};
  writer.append(Text{id, "kernel_" + std::to_string(id)});
  writer.append(Shape{.id = id, .name = id, .grid = grid, .block = block});
  writer.append(Activity{.id = id, .name = id, .grid = grid, .block = block});
  return writer.append_counter(Counter::Of::kShape, id);
}

void write(const std::string& path, uint64_t launches) {
  constexpr uint64_t kNoCap = uint64_t{1} << 40U;
  Writer writer{path,
                {.recording_id = "generated", .pid = 1, .executable = "long", .command = {"long"}},
                kNoCap,
                nullptr};
  writer.append(Device{.name = "none"});
  writer.append(TimingState{});
  std::vector<LiveCounter> counters;
  for (Id id = 1; id <= kKernels; ++id) counters.push_back(add_kernel(writer, id));

  // Times vary, so that the report's percentiles have work to do.
  std::minstd_rand random{static_cast<uint32_t>(launches)};
  TimingsBuilder batch;
  uint64_t now_ns = 0;
  for (uint64_t i = 0; i < launches; ++i) {
    const auto kernel = static_cast<Id>(i % kKernels);
    const uint64_t duration_ns = (kernel + 1) * (1000 + random() % 1000);
    now_ns += 1000 + random() % 4000;
    batch.add({.activity = kernel + 1, .stream = 7, .start_ns = now_ns, .duration_ns = duration_ns});
    now_ns += duration_ns;
    counters[kernel].add(1);
    if (batch.size_bytes() >= kBatchBytes) writer.append(batch.take());
  }
  writer.append(batch.take());
  writer.close(End{now_ns});
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::fprintf(stderr, "usage: %s FILE LAUNCHES\n", argv[0]);
    return 2;
  }
  write(argv[1], std::stoull(argv[2]));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
  return 1;
}
