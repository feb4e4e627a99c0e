#pragma once

#include <variant>

#include "recording/records.h"

namespace gmt::recording {

// Stands for all that came before it, and replaces whatever its reader has made of that. tally/ codes the
// state.
struct Checkpoint {
  uint64_t time_ns = 0;
  std::string state;
};

// Every record that this version knows, after its process.
using Record =
    std::variant<Driver, Text, Module, Stack, Device, Shape, Counter, Block, BlockFree, Call, Failure,
                 Activity, Timings, TimingState, NvmlUsage, Polling, Exiting, End, Stopped, RangeRun,
                 Migration, Reclaim, Threads, Demand, RangeEdge, Bound, StacksForgotten, Allocator, Tensor,
                 Segment, BackwardEdge, Refusal, Allowance, Wait, Samples, Progress, Census, CacheEmptied,
                 FreeCompleted, Cell, CacheCapped, Checkpoint>;

// Nothing for padding and for the types of a newer writer. Throws DecodeError.
std::optional<Record> decode_record(Type type, std::string_view payload);

// The file is no recording that this version can read. The message does not name the file.
struct FormatError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The records of a file of one format, in their order.
class Records {
 public:
  Records() = default;
  virtual ~Records() = default;
  Records(const Records&) = delete;
  Records& operator=(const Records&) = delete;

  // Nothing at the end of the data, and then damage() says if that was not a clean end.
  virtual std::optional<Record> next() = 0;

  // Ends the reading, for a caller that finds the last record to make no sense.
  virtual void reject(std::string_view why) = 0;

  [[nodiscard]] const Process& process() const { return process_; }
  [[nodiscard]] const std::optional<std::string>& damage() const { return damage_; }

 protected:
  static std::string cut_off_at(uint64_t offset) {
    return "the file is cut off at byte " + std::to_string(offset);
  }

  static std::string damaged_at(uint64_t offset, std::string_view why) {
    return "the file is damaged at byte " + std::to_string(offset) + ": " + std::string{why};
  }

  [[noreturn]] void lack_process() const {
    throw FormatError{damage_.value_or("the file is damaged") + ", before its first record is whole"};
  }

  Process process_;
  std::optional<std::string> damage_;
};

}  // namespace gmt::recording
