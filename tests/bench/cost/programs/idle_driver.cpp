// Passes for libcuda.so.1 and does next to nothing, with no lock, so that only the tracer's time is left.
// Its context is there from the start: the tracer polls a device on which it sees one made for nothing.
#include <cuda.h>

#include <atomic>
#include <cstdint>

namespace {

constexpr uint64_t kAlignmentBytes = 512;
constexpr uint64_t kThreadSpanBytes = uint64_t{1} << 48U;

constinit int only_context = 0;
constinit std::atomic<uint64_t> threads{0};
[[gnu::tls_model("initial-exec")]] constinit thread_local uint64_t next_address = 0;

// No address is given twice, so a free that the tracer missed stays in the report.
CUresult allocate(CUdeviceptr* address, size_t bytes) {
  if (next_address == 0) next_address = ++threads * kThreadSpanBytes;
  *address = next_address;
  next_address += (bytes + kAlignmentBytes - 1) / kAlignmentBytes * kAlignmentBytes;
  return CUDA_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): cuda.h has its own style.
CUresult cuInit(unsigned /*flags*/) { return CUDA_SUCCESS; }

CUresult cuCtxGetCurrent(CUcontext* context) {
  *context = reinterpret_cast<CUcontext>(&only_context);
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice* device) {
  *device = 0;
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) { return allocate(address, bytes); }

CUresult cuMemFree(CUdeviceptr /*address*/) { return CUDA_SUCCESS; }

CUresult cuMemAllocAsync(CUdeviceptr* address, size_t bytes, CUstream /*stream*/) {
  return allocate(address, bytes);
}

CUresult cuMemFreeAsync(CUdeviceptr /*address*/, CUstream /*stream*/) { return CUDA_SUCCESS; }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
