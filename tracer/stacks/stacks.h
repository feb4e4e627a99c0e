// Call stacks. A native frame is a module and an address, whose names are found offline. Among them, a frame
// with neither marks the place of the next Python frames, up to and with an entry.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "tracer/process/loaded_modules.h"
#include "tracer/process/recorder.h"
#include "tracer/stacks/thread_stack.h"

namespace gmt::tracer {

// Thread-safe. A stack that its thread has had before takes no lock and no heap.
//
// The table never refuses a stack. When it is full it is emptied, and a stack that comes again is recorded
// again.
class Stacks {
 public:
  explicit Stacks(Recorder& recorder);

  // The calling thread's stack without our own frames.
  Id capture();

  // Records every module, also those on no stack, since their versions explain differences between runs.
  void record_modules();

  // Around each dlclose. Asking the loader what it has unloaded would take its lock at every stack.
  static void note_close() { ++closes_; }

 private:
  struct Mapping {
    LoadedModule module;
    Id id = 0;
  };

  struct OfThread {
    explicit OfThread(Recorder& recorder) : stack{recorder} {}

    NativeWalker walker;
    ThreadStack stack;
    // Copies of the shared state, as of these counts.
    std::unordered_map<std::string, Id> ids;
    std::vector<Interpreter> interpreters;
    uint64_t closes = 0;
    uint64_t changes = 0;
    uint64_t tables = 0;
  };

  void catch_up(OfThread& own);
  Id look_up(OfThread& own);
  void forget();
  void refresh_mappings();
  Id module_id(const LoadedModule& module);
  [[nodiscard]] recording::Frame frame_at(uintptr_t address) const;

  static constinit inline std::atomic<uint64_t> closes_{0};

  Recorder& recorder_;
  const uint64_t max_table_bytes_;
  PerThread<OfThread> threads_;
  std::atomic<uint64_t> changes_{1};  // Of the mappings or the table.

  std::mutex mutex_;
  LoaderCounts counts_;
  std::vector<Mapping> mappings_;
  std::map<std::pair<std::string, std::string>, Id> modules_;
  std::vector<Interpreter> interpreters_;
  std::unordered_map<std::string, Id> stacks_;
  uint64_t table_bytes_ = 0;
  uint64_t tables_ = 0;
  Id last_stack_ = 0;
};

}  // namespace gmt::tracer
