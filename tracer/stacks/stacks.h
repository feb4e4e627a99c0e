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
#include "tracer/stacks/native_walker.h"
#include "tracer/stacks/python_walker.h"

namespace gmt::tracer {

// Thread-safe.
class Stacks {
 public:
  explicit Stacks(Recorder& recorder) : recorder_{recorder}, python_walker_{recorder} {}

  // The calling thread's stack without our own frames; none once the process has had too many different ones.
  Id capture();

  // Records every module, also those on no stack, since their versions explain differences between runs.
  void record_modules();

 private:
  struct Mapping {
    LoadedModule module;
    Id id = 0;
  };

  struct Interpreter {
    PythonRuntime runtime;
    Mapping mapping;
  };

  Id walk_python(const std::vector<NativeFrame>& native);
  void merge(const std::vector<NativeFrame>& native);
  void refresh_mappings();
  Id module_id(const LoadedModule& module);
  [[nodiscard]] recording::Frame frame_at(uintptr_t address) const;

  Recorder& recorder_;
  std::mutex mutex_;
  LoaderCounts counts_;
  std::vector<Mapping> mappings_;
  std::map<std::pair<std::string, std::string>, Id> modules_;
  std::vector<Interpreter> interpreters_;
  NativeWalker native_walker_;
  PythonWalker python_walker_;
  std::unordered_map<std::string, Id> stacks_;
  Id last_stack_ = 0;

  // The stack being captured. They are members so that a repeated stack allocates nothing.
  PythonStack python_;
  std::vector<uintptr_t> addresses_;
  std::string key_;
};

}  // namespace gmt::tracer
