// The records: raw facts, with no judgement. Ids start at 1 and 0 means "none"; a record comes after every
// record that it names, except that a call comes after the blocks that it caused. Times are nanoseconds since
// Process::start_unix_ns.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "recording/codec.h"
#include "recording/format.h"

namespace gmt::recording {

using Id = uint32_t;
using Dim3 = std::array<uint32_t, 3>;

struct Setting {
  std::string name;
  std::string value;
  GMT_FIELDS(name, value)
};

struct Process {
  static constexpr Type kType = Type::kProcess;
  std::string recording_id;
  std::string run;
  std::string tracer_version;
  std::string host;
  uint32_t pid = 0;
  uint32_t parent_pid = 0;
  std::optional<uint32_t> rank;
  uint64_t start_unix_ns = 0;
  std::string executable;
  std::vector<std::string> command;
  std::vector<Setting> environment;
  // Tells this process from a later one with the same pid: the boot id and the start time in /proc.
  std::string incarnation;
  std::optional<uint32_t> ranks;  // How many the launcher started.
  GMT_FIELDS(recording_id, run, tracer_version, host, pid, parent_pid, rank, start_unix_ns, executable,
             command, environment, incarnation, ranks)
};

struct Driver {
  static constexpr Type kType = Type::kDriver;
  std::string version;
  uint32_t cuda_version = 0;  // The newest that the driver supports, as 1000 x major + 10 x minor.
  GMT_FIELDS(version, cuda_version)
};

// The program asked for a function of a CUDA whose major version is beyond the driver's.
struct Demand {
  static constexpr Type kType = Type::kDemand;
  uint32_t cuda_version = 0;
  Id stack = 0;
  GMT_FIELDS(cuda_version, stack)
};

struct Text {
  static constexpr Type kType = Type::kText;
  Id id = 0;
  std::string text;
  GMT_FIELDS(id, text)
};

// A loaded executable or shared library.
struct Module {
  static constexpr Type kType = Type::kModule;
  Id id = 0;
  std::string path;
  std::string build_id;  // Hexadecimal; empty if the file has none.
  GMT_FIELDS(id, path, build_id)
};

struct Frame {
  Id module = 0;
  uint64_t address = 0;  // A return address, as the module's own symbol table counts.
  GMT_FIELDS(module, address)
};

struct PythonFrame {
  Id function = 0;  // A text, as `file` is.
  Id file = 0;
  uint32_t line = 0;  // Zero if the instruction has none.
  // Native code called it, so it is the outermost frame of one native call of the interpreter's loop.
  bool is_entry = false;
  GMT_FIELDS(function, file, line, is_entry)
};

struct Stack {
  static constexpr Type kType = Type::kStack;
  // What its frames show only in the process.
  enum Mark : uint8_t {
    kBuildsModule = 1,    // In the constructor of a torch.nn.Module, or in libtorch's Module::to.
    kStepsOptimizer = 2,  // In one of libtorch's optimizers.
    kRecordsGraph = 4,    // In an operation that has made an autograd node.
    kTakesScratch = 8,    // PyTorch's CUDA library takes the memory for itself, and not for a tensor.
    kIsReported = 16,     // Through the C interface, so its innermost frames are an allocator's own.
    kRenames = 32,        // What it reports may be live already, under another label.
  };
  Id id = 0;
  std::vector<Frame> frames;               // Innermost first.
  std::vector<PythonFrame> python_frames;  // Innermost first.
  Id interpreter = 0;                      // The module that runs the Python frames.
  Id base = 0;                             // A stack whose frames and marks this one has too.
  uint32_t marks = 0;
  Id node = 0;     // A text: the mangled type of the autograd node that is running.
  Id forward = 0;  // The stack that made the node.
  Id caller = 0;   // Another thread's stack, which began the backward pass or called into XLA.
  Id label = 0;    // A text: what the program says that the memory is for.
  GMT_FIELDS(id, frames, python_frames, interpreter, base, marks, node, forward, caller, label)
};

struct Device {
  static constexpr Type kType = Type::kDevice;
  uint32_t ordinal = 0;
  std::string name;
  std::string uuid;
  uint64_t total_bytes = 0;
  std::vector<int32_t> attributes;  // Indexed by CUdevice_attribute; -1 where the driver has no answer.
  GMT_FIELDS(ordinal, name, uuid, total_bytes, attributes)
};

struct KernelAttributes {
  uint32_t frame_bytes = 0;
  uint32_t registers = 0;
  uint32_t static_shared_bytes = 0;
  uint32_t max_threads = 0;
  uint32_t max_dynamic_shared_bytes = 0;
  int32_t shared_carveout = -1;
  GMT_FIELDS(frame_bytes, registers, static_shared_bytes, max_threads, max_dynamic_shared_bytes,
             shared_carveout)
};

// A kernel as the program launched it. Once a process has too many, further ones are merged per kernel and
// have a grid, block and shared size of zero.
struct Shape {
  static constexpr Type kType = Type::kShape;
  Id id = 0;
  Id name = 0;
  uint32_t device = 0;
  Dim3 grid{};
  Dim3 block{};
  uint32_t dynamic_shared_bytes = 0;
  std::optional<KernelAttributes> attributes;
  GMT_FIELDS(id, name, device, grid, block, dynamic_shared_bytes, attributes)
};

// A number that the writer updates in place, so that it is right after a kill. Its layout is fixed, not
// coded.
struct Counter {
  static constexpr Type kType = Type::kCounter;
  enum class Of : uint8_t {
    kShape = 1,
    kFailure = 2,
    kSummedCount = 3,  // In format 1, these three are of an activity past the size cap.
    kSummedNs = 4,
    kSummedBytes = 5,
    kWholeGraphKernels = 6,  // Launches inside graphs that are timed whole. It has no id.
    kFailureMadeGood =
        7,  // Those of a failure after which their thread got a context. In format 2, also loaded other code.
    kShapeOnThread = 8,  // More launches of a shape. These come after its kShape.
  };
  Of of = Of::kShape;
  Id id = 0;  // At most 24 bits.
  uint64_t value = 0;
};

// A request to the kernel driver for device memory, granted or refused.
struct Block {
  static constexpr Type kType = Type::kBlock;
  uint64_t call = 0;
  uint64_t handle = 0;
  uint64_t time_ns = 0;
  std::optional<uint32_t> gpu;  // The kernel driver's number for it, not CUDA's.
  uint64_t bytes = 0;
  uint32_t status = 0;  // Zero if granted.
  uint32_t flags = 0;
  uint32_t attr = 0;
  uint32_t attr2 = 0;
  GMT_FIELDS(call, handle, time_ns, gpu, bytes, status, flags, attr, attr2)
};

struct BlockFree {
  static constexpr Type kType = Type::kBlockFree;
  uint64_t call = 0;
  uint64_t handle = 0;
  uint64_t time_ns = 0;
  GMT_FIELDS(call, handle, time_ns)
};

// What a call asked for, and what `handle`, `bytes` and `detail` then mean.
enum class Action : uint8_t {
  kNone = 0,
  // `handle` is new and `bytes` were asked for. `detail` is the memory pool, or 1 for physical host memory.
  kAcquire = 1,
  kRelease = 2,
  kRetain = 3,               // One more reference to `handle`.
  kMap = 4,                  // `bytes` of `handle` at the address `detail`.
  kUnmap = 5,                // `bytes` at the address `detail`.
  kLaunch = 6,               // For a graph, `bytes` is what its allocation nodes ask for.
  kSetLimit = 7,             // The CUlimit `detail` to `bytes`.
  kReset = 8,                // The context `handle` is gone, with all that it held.
  kSetReleaseThreshold = 9,  // Of the memory pool `handle`, to `bytes`.
  kPrefetch = 10,            // `bytes` of managed memory at the address `handle`.
  kReclaim = 11,             // The tracer itself set the stack limit to `bytes`.
  // `handle` is offered to other processes. `detail` is a short digest of what they are given, which tells it
  // from others but cannot open it; zero for a file descriptor.
  kExport = 12,
  kImport = 13,  // `handle` is another process's, with the same `detail`. Zero `bytes` are not known yet.
  kBeginCapture = 14,
  kMeasure = 15,  // It reads the time between two events.
};

enum class Resource : uint8_t {
  kNone = 0,
  kDeviceMemory = 1,
  kManagedMemory = 2,
  kPinnedMemory = 3,
  kPoolMemory = 4,
  kPhysicalMemory = 5,
  kArray = 6,
  kContext = 7,
  kStream = 8,
  kModule = 9,
  kGraph = 10,
  kPinnedPoolMemory = 11,
  kImportedMemory = 12,  // Only in a tally. A call has the kind whose functions release it.
  kSetUp = 13,           // Only in a tally, for a call that loads a module, makes a graph or measures.
};

// A driver call that changed memory, made or destroyed something, failed, or was a kernel's first launch.
struct Call {
  static constexpr Type kType = Type::kCall;
  uint64_t id = 0;  // What its blocks name it by; zero if it has none.
  Id api = 0;       // None for a request made outside any call.
  Id error = 0;     // The name of `result`, if it is not success.
  uint32_t result = 0;
  uint32_t thread = 0;
  uint64_t start_ns = 0;
  uint64_t duration_ns = 0;
  Id stack = 0;
  std::optional<uint32_t> device;
  uint64_t context = 0;
  Action action = Action::kNone;
  Resource resource = Resource::kNone;
  uint64_t handle = 0;
  uint64_t bytes = 0;
  uint64_t detail = 0;
  Id shape = 0;  // What was launched, or the kernel with the largest frame in a graph.
  // The context's limits after a call that changed device memory.
  std::optional<uint64_t> stack_limit_bytes;
  std::optional<uint64_t> heap_limit_bytes;
  // The whole device's free memory: both on a polled device, the second also after a lack of memory.
  std::optional<uint64_t> free_before_bytes;
  std::optional<uint64_t> free_after_bytes;
  Id range = 0;
  uint64_t thread_launches = 0;  // How many its thread had made.
  Id failure = 0;                // What it is counted under, if it failed; none in format 1.
  Id home = 0;                   // A text: the UUID of the GPU that has what it imports, if the driver tells.
  GMT_FIELDS(id, api, error, result, thread, start_ns, duration_ns, stack, device, context, action, resource,
             handle, bytes, detail, shape, stack_limit_bytes, heap_limit_bytes, free_before_bytes,
             free_after_bytes, range, thread_launches, failure, home)
};

// A framework's allocator on one device.
struct Allocator {
  static constexpr Type kType = Type::kAllocator;
  Id id = 0;
  Id name = 0;
  uint32_t device = 0;
  bool is_driver_pool = false;  // It leaves the caching to cuMemAllocAsync, and has no totals or segments.
  // It has no totals or Segment records either. Its segments are the driver's allocations in which its
  // tensors lie.
  bool sub_allocates = false;
  GMT_FIELDS(id, name, device, is_driver_pool, sub_allocates)
};

// An allocator's own figures.
struct Totals {
  uint64_t live_bytes = 0;
  uint64_t reserved_bytes = 0;
  GMT_FIELDS(live_bytes, reserved_bytes)
};

// PyTorch keeps the free blocks of each stream, and of each private pool, apart.
struct CachePool {
  uint64_t stream = 0;  // Its handle plus 1; zero if the allocator does not tell.
  uint64_t id = 0;      // Zero unless it is private, as a graph's is.

  auto operator<=>(const CachePool&) const = default;
  GMT_FIELDS(stream, id)
};

// A tensor's memory is taken or freed. It is only ever a step of a lane. A free of address 0 frees nothing.
struct Tensor {
  Id allocator = 0;
  uint32_t thread = 0;  // In a backward pass, the one that began it.
  uint64_t time_ns = 0;
  uint64_t address = 0;
  uint64_t bytes = 0;  // Zero at a free in a driver's pool, or by an allocator that sub-allocates.
  Id stack = 0;        // A sub-allocator's free has one only within the call that made the tensor.
  Id range = 0;
  bool is_free = false;
  bool follows_launch = false;   // One on its own thread, since that thread's last tensor.
  std::optional<Totals> totals;  // After it, unless they follow from the last ones and from `bytes`.
  CachePool pool;
  uint64_t excess_bytes = 0;  // How much more than was asked for an allocation got.
  bool is_delayed = false;    // Another stream still uses the freed block, until a FreeCompleted.
};

// It is only ever a step of a lane.
struct FreeCompleted {
  uint64_t address = 0;
};

// The program asks PyTorch to give back what it does not use, on all devices.
struct CacheEmptied {
  static constexpr Type kType = Type::kCacheEmptied;
  uint64_t pool = 0;  // A private pool's id, if only that is meant.
  GMT_FIELDS(pool)
};

// What one thread has done since it last said so. It is only ever a step of a lane.
struct Progress {
  uint64_t launches = 0;
  uint64_t copies = 0;  // With memsets.
  uint64_t time_ns = 0;
};

// The host was blocked in a synchronisation or a copy. It is only ever a step of a lane.
struct Wait {
  enum class Thread : uint8_t { kNeverLaunched = 0, kLaunchedEarlier = 1, kLaunchedSinceLastWait = 2 };
  Id api = 0;
  Id stack = 0;
  uint32_t device = 0;
  Thread thread = Thread::kNeverLaunched;
  uint64_t duration_ns = 0;
  uint64_t end_ns = 0;
};

// Addresses that an allocator has taken from the driver, or is about to give back.
struct Segment {
  static constexpr Type kType = Type::kSegment;
  enum class Change : uint8_t { kAllocated = 1, kMapped = 2, kReleased = 3 };
  Id allocator = 0;  // None at a release, where the address tells.
  Change change = Change::kAllocated;
  uint64_t address = 0;
  uint64_t bytes = 0;  // Zero at the release of a whole allocation.
  uint64_t time_ns = 0;
  bool is_forced = false;  // The allocator is known to release it by itself, to make room.
  GMT_FIELDS(allocator, change, address, bytes, time_ns, is_forced)
};

// A backward pass begins or ends. Those that run inside another are not here.
struct BackwardEdge {
  static constexpr Type kType = Type::kBackwardEdge;
  uint32_t thread = 0;
  bool begins = false;
  GMT_FIELDS(thread, begins)
};

// An allocator gives up on a request, and throws.
struct Refusal {
  static constexpr Type kType = Type::kRefusal;
  Id allocator = 0;
  uint32_t thread = 0;  // As a Tensor has it.
  uint64_t time_ns = 0;
  uint64_t bytes = 0;
  Id stack = 0;
  Id range = 0;
  std::optional<Totals> totals;
  std::optional<uint64_t> free_bytes;  // The whole device's.
  CachePool pool;
  GMT_FIELDS(allocator, thread, time_ns, bytes, stack, range, totals, free_bytes, pool)
};

// The cap that the message of the allocator's last refusal names.
struct Allowance {
  static constexpr Type kType = Type::kAllowance;
  Id allocator = 0;
  uint64_t bytes = 0;
  GMT_FIELDS(allocator, bytes)
};

// The program has capped PyTorch's cache at a fraction of the device's memory. A fraction of 1 lifts the cap.
struct CacheCapped {
  static constexpr Type kType = Type::kCacheCapped;
  uint32_t device = 0;
  uint64_t fraction_bits = 0;  // Of an IEEE 754 double.
  GMT_FIELDS(device, fraction_bits)
};

// Tensors of one type and shape that one path holds.
struct Holding {
  enum Trait : uint32_t {
    kParameter = 1,       // Of a torch.nn.Module; also its buffers.
    kGradient = 2,        // A tensor's .grad.
    kOptimizerState = 4,  // Under a torch.optim.Optimizer's `state`.
    kModelCache = 8,      // Under an object whose class is a model's cache of keys and values.
    kGraph = 16,          // Saved by an autograd graph. The path ends at the tensor that keeps the graph.
    kTraceback = 32,      // The path leads through a traceback.
    kFunctionCache = 64,  // Through functools.lru_cache or the like.
    kGarbage = 128,       // Only an unreachable cycle keeps them.
    kLocal = 256,         // The path begins at a running frame's local variable.
    kRemote = 512,        // Only a whole census finds them.
  };

  Id path =
      0;  // A text, with its indices folded, such as probe.seen[*] or Net.training_step(): logits.grad_fn.
  uint32_t traits = 0;
  Id dtype = 0;                // A text, such as float32; none if it is not known.
  std::vector<int64_t> shape;  // -1 for an axis that varies.
  uint64_t viewed_bytes =
      0;  // What the holding tensors themselves cover, in all. Far less than they take means views.
  std::vector<uint64_t> addresses;  // Where each one's memory begins.
  // Of CuPy's arrays, which may have no events: what they take of its pool, and on which GPU.
  uint64_t pooled_bytes = 0;
  uint32_t device = 0;
  GMT_FIELDS(path, traits, dtype, shape, viewed_bytes, addresses, pooled_bytes, device)
};

// Where the instances of a subclass of torch.nn.Module are. Both are texts.
struct ModulePath {
  Id name = 0;
  Id path = 0;  // None if they have several.
  GMT_FIELDS(name, path)
};

// Who held the live tensors at one moment. A large census takes several records with the same time.
struct Census {
  static constexpr Type kType = Type::kCensus;
  enum class Reason : uint8_t { kStride = 1, kGrowth = 2, kRefusal = 3, kAsked = 4 };
  enum Framework : uint8_t { kPytorch = 1, kJax = 2, kCupy = 4 };

  uint64_t time_ns = 0;  // Tensors that were made later are not in it.
  Reason reason = Reason::kStride;
  uint64_t pause_ns = 0;
  uint64_t objects = 0;
  std::string problem;  // Why it gave up or was not taken. Then it has no holdings.
  std::vector<Holding> holdings;
  bool is_whole = false;  // It looked at every object, and not only at what the program's own roots reach.
  uint32_t frameworks = kPytorch;  // Those whose tensors it looked for.
  std::vector<ModulePath> modules;
  GMT_FIELDS(time_ns, reason, pause_ns, objects, problem, holdings, is_whole, frameworks, modules)
};

// A notebook's kernel compiled the cell with this number as this file. A cell that is run again gets a new
// one.
struct Cell {
  static constexpr Type kType = Type::kCell;
  Id file = 0;  // A text.
  uint32_t number = 0;
  GMT_FIELDS(file, number)
};

// One way in which calls fail. Its counter has them all; only the first few also have a Call. An error that
// libraries cause on purpose has one of these for each of its first stacks.
struct Failure {
  static constexpr Type kType = Type::kFailure;
  Id id = 0;
  Id api = 0;
  uint32_t result = 0;
  Id shape = 0;
  GMT_FIELDS(id, api, result, shape)
};

// From its launch number `first_launch` on, counted from 0, a shape is launched in this NVTX range.
struct RangeRun {
  static constexpr Type kType = Type::kRangeRun;
  Id shape = 0;
  Id range = 0;
  uint64_t first_launch = 0;
  GMT_FIELDS(shape, range, first_launch)
};

// An NVTX range begins or, with no `range`, ends. Only those in which something was launched or recorded are
// here, so a beginning is written later than its time.
struct RangeEdge {
  static constexpr Type kType = Type::kRangeEdge;
  uint32_t thread = 0;
  uint32_t depth = 0;  // How many are open around it.
  Id range = 0;
  uint64_t time_ns = 0;
  GMT_FIELDS(thread, depth, range, time_ns)
};

// From CUPTI's unified-memory counters.
struct Migration {
  static constexpr Type kType = Type::kMigration;
  enum class Kind : uint8_t { kToDevice = 1, kToHost = 2, kGpuFaults = 3, kCpuFault = 4 };
  Kind kind = Kind::kToDevice;
  uint64_t address = 0;
  uint64_t amount = 0;  // Bytes, or faults.
  uint64_t start_ns = 0;
  uint64_t duration_ns = 0;
  GMT_FIELDS(kind, address, amount, start_ns, duration_ns)
};

// What the tracer did about an allocation that failed while the pool was larger than the program's own limit
// needs.
struct Reclaim {
  static constexpr Type kType = Type::kReclaim;
  enum class Outcome : uint8_t { kRetrySucceeded = 0, kRetryFailed = 1, kGraphLives = 2, kCaptureRuns = 3 };
  Outcome outcome = Outcome::kRetryFailed;
  uint32_t device = 0;
  uint64_t stack_limit_bytes = 0;
  uint64_t own_limit_bytes = 0;
  GMT_FIELDS(outcome, device, stack_limit_bytes, own_limit_bytes)
};

// The names of the threads that are alive at exit.
struct Threads {
  static constexpr Type kType = Type::kThreads;
  std::vector<std::string> names;
  GMT_FIELDS(names)
};

// Something that CUPTI timed.
struct Activity {
  static constexpr Type kType = Type::kActivity;
  enum class Kind : uint8_t { kKernel = 1, kCopy = 2, kMemset = 3, kGraph = 4 };
  Id id = 0;
  Kind kind = Kind::kKernel;
  Id name = 0;  // The kernel, or the direction of a copy.
  uint32_t device = 0;
  Dim3 grid{};
  Dim3 block{};
  uint32_t dynamic_shared_bytes = 0;
  uint32_t static_shared_bytes = 0;
  uint32_t registers = 0;
  GMT_FIELDS(id, kind, name, device, grid, block, dynamic_shared_bytes, static_shared_bytes, registers)
};

// A batch of times; timings.h codes it.
struct Timings {
  static constexpr Type kType = Type::kTimings;
  std::string coded;
  GMT_FIELDS(coded)
};

// What the whole GPU did in a short time, by its performance counters.
struct Sample {
  static constexpr uint32_t kWhole = 10'000;
  uint64_t start_ns = 0;
  uint64_t duration_ns = 0;
  uint64_t read_bytes = 0;  // Of DRAM.
  uint64_t written_bytes = 0;
  uint32_t warps = 0;   // Those resident, in parts of kWhole of what all SMs can hold.
  uint32_t active = 0;  // The share of the SMs' time in which they had any, likewise.
  GMT_FIELDS(start_ns, duration_ns, read_bytes, written_bytes, warps, active)
};

struct Samples {
  static constexpr Type kType = Type::kSamples;
  uint32_t device = 0;
  std::vector<Sample> samples;  // In order of time.
  GMT_FIELDS(device, samples)
};

struct TimingState {
  static constexpr Type kType = Type::kTimingState;
  enum class State : uint8_t {
    kOn = 1,               // `detail` is the CUPTI in use.
    kOff = 2,              // By option.
    kUnavailable = 3,      // `detail` says why.
    kTakenOver = 4,        // `detail` says by whom.
    kDropped = 5,          // CUPTI lost `count` records, or gave them no valid times.
    kCountingManaged = 6,  // Unified-memory counters are on; or if there is a `detail`, it says why not.
    kSampled = 7,          // Follows kOn: only windows are timed.
    kSummed = 8,           // In format 1: the file is at its size cap, and further times go into counters.
    kResumed = 9,          // Timing is back after kTakenOver. `detail` is the CUPTI in use.
    kOnDemand = 10,        // Only the windows that are asked for are timed.
    kWindowOpened = 11,
    // A `detail` says why it ended early or timed nothing. `count` is 1 if CUPTI has stayed attached.
    kWindowClosed = 12,
    kRecordingWaits = 13,
    kSamplingCounters = 14,  // They are asked for; or if there is a `detail`, it says why they have stopped.
  };
  State state = State::kOn;
  uint64_t time_ns = 0;
  std::string detail;
  uint64_t count = 0;
  GMT_FIELDS(state, time_ns, detail, count)
};

// NVML's figure for this process on one device.
struct NvmlUsage {
  static constexpr Type kType = Type::kNvmlUsage;
  uint32_t device = 0;
  uint64_t bytes = 0;
  GMT_FIELDS(device, bytes)
};

// From here on the device's blocks are not to be trusted, and calls carry its free memory.
struct Polling {
  static constexpr Type kType = Type::kPolling;
  uint32_t device = 0;
  std::string reason;
  GMT_FIELDS(device, reason)
};

// A table is full, so what comes later is merged or has no name.
struct Bound {
  static constexpr Type kType = Type::kBound;
  enum class Of : uint8_t {
    kShapes = 1,
    kNames = 2,
    kRangeLabels = 3,    // The ids in all new ones are folded.
    kRangePatterns = 4,  // New ranges have no name.
    kRangeDepth = 5,
    kFailureKinds = 6,  // This and those below are a tally's own.
    kKernelRanges = 7,
    kIdlePlaces = 8,
    kManagedAllocations = 9,
    kUnfinished = 10,
    kNodeLayout = 11,  // The tracer's again: autograd's nodes are not as it knows them, so `forward` is void.
    kSharedBuffers = 12,  // A tally's.
    kAllocators = 20,
    kNoSuchAllocator = 21,  // The C interface was given one that it had not given out.
    kLabels = 22,
    kXlaUnknown = 23,  // XLA is loaded, but its allocator was not found in its symbol table.
    kWaitPlaces = 24,  // A tally's.
  };
  Of of = Of::kShapes;
  GMT_FIELDS(of)
};

// The tracer names no earlier stack again. One that it sees again gets a new record.
struct StacksForgotten {
  static constexpr Type kType = Type::kStacksForgotten;
  GMT_FIELDS()
};

// The program has begun to exit: what it holds now is what it held at the end.
struct Exiting {
  static constexpr Type kType = Type::kExiting;
  uint64_t time_ns = 0;
  GMT_FIELDS(time_ns)
};

struct End {
  static constexpr Type kType = Type::kEnd;
  uint64_t time_ns = 0;
  GMT_FIELDS(time_ns)
};

// The tracer gave up while the program went on.
struct Stopped {
  static constexpr Type kType = Type::kStopped;
  std::string reason;
  GMT_FIELDS(reason)
};

}  // namespace gmt::recording
