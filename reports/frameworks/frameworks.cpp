#include "reports/frameworks/frameworks.h"

#include <algorithm>
#include <array>
#include <utility>

#include "reports/frameworks/frames.h"
#include "reports/text/names.h"

namespace gmt::reports {
namespace {

constexpr auto kCachingAllocators = std::to_array<Allocator>({
    {.id = "pytorch",
     .name = "PyTorch",
     .file = "libc10_cuda",
     .item = "tensor",
     .store = "cache",
     .how_to_shrink = "torch.cuda.empty_cache() or torch.cuda.set_per_process_memory_fraction()"},
    {.id = "xla",
     .name = "JAX",
     .file = "xla_cuda_plugin",
     .item = "buffer",
     .how_to_shrink = "{}",
     .how_to_enlarge = "Raise {}, the share of the GPU that JAX may take",
     .how_to_preallocate_less = "Set XLA_PYTHON_CLIENT_PREALLOCATE=false to have it take memory as it needs "
                                "it, or {} to the share of the GPU that it may have."},
    {.id = "tensorflow",
     .name = "TensorFlow",
     .file = "libtensorflow",
     .item = "tensor",
     .how_to_shrink = "TF_FORCE_GPU_ALLOW_GROWTH=true",
     .how_to_enlarge = "Raise the memory_limit of its logical device",
     .how_to_preallocate_less = "Set TF_FORCE_GPU_ALLOW_GROWTH=true to have it take memory as it needs it."},
    {"cupy", "CuPy", "runtime.cpython", "array", "pool", "cupy.get_default_memory_pool().free_all_blocks()",
     "Raise the pool's limit"},
    {"rmm", "RMM", "librmm", "buffer", "pool", "its initial_pool_size and maximum_pool_size"},
    {"onnxruntime", "ONNX Runtime", "libonnxruntime_providers_cuda", "tensor", "pool",
     "the CUDA provider's option gpu_mem_limit"},
    {.id = "ggml", .name = "ggml", .item = "buffer", .store = "memory"},
    {.id = "kokkos", .name = "Kokkos", .item = "view", .store = "memory"},
});

using KnownAs = std::pair<std::string_view, std::string_view>;

// By the start of a file's name.
constexpr auto kLibraryFiles = std::to_array<KnownAs>({
    {"libc10", "PyTorch"},
    {"libcublas", "cuBLAS"},
    {"libcudnn", "cuDNN"},
    {"libcufft", "cuFFT"},
    {"libcurand", "cuRAND"},
    {"libcusolver", "cuSOLVER"},
    {"libcusparse", "cuSPARSE"},
    {"libcutensor", "cuTENSOR"},
    {"libnccl", "NCCL"},
    {"libnvinfer", "TensorRT"},
    {"libnvshmem", "NVSHMEM"},
    {"libonnxruntime", "ONNX Runtime"},
    {"librmm", "RMM"},
    {"libtensorflow", "TensorFlow"},
    {"libtorch_", "PyTorch"},
    {"xla_cuda_plugin", "JAX"},
});

// By a folder in the path, since a package that is built in place is not among the installed ones.
constexpr auto kLibraryFolders = std::to_array<KnownAs>({
    {"/cuda/bindings/", "cuda-python"},
    {"/cupy/", "CuPy"},
    {"/cupy_backends/", "CuPy"},
    {"/cupyx/", "CuPy"},
    {"/jax_cuda12_plugin/", "JAX"},
    {"/jax_cuda13_plugin/", "JAX"},
    {"/jaxlib/", "JAX"},
    {"/onnxruntime/capi/", "ONNX Runtime"},
    {"/rmm/", "RMM"},
});

}  // namespace

const Allocator* allocator_with_id(std::string_view id) {
  const auto* known = std::ranges::find(kCachingAllocators, id, &Allocator::id);
  return known != kCachingAllocators.end() ? known : nullptr;
}

Allocator allocator_or_default(std::string_view id) {
  const Allocator* known = allocator_with_id(id);
  return known != nullptr ? *known : Allocator{.id = id, .name = id};
}

const Allocator* caching_allocator(const Text& owner, const Text& library) {
  for (const Allocator& allocator : kCachingAllocators) {
    if (!owner || allocator.file.empty() || (library && *library != allocator.name)) continue;
    // RMM's resources are also compiled into its Python modules.
    if (owner->starts_with(allocator.file) || (library && allocator.id == "rmm")) return &allocator;
  }
  return nullptr;
}

const Allocator* cache_of(const ResourceGrowth& grown) {
  using enum ResourceKind;
  const bool is_memory = grown.kind == kBuffer || grown.kind == kManagedBuffer || grown.kind == kPinnedBuffer;
  return is_memory ? caching_allocator(grown.origin) : nullptr;
}

Text cache_of(const Holder& holder) {
  const Allocator* framework = allocator_of_block(holder.category, holder);
  return holder.allocator || framework == nullptr ? holder.allocator : Text{framework->id};
}

Text installed_package(std::string_view file) {
  for (const std::string_view folder : {"/site-packages/", "/dist-packages/"}) {
    if (const size_t at = file.rfind(folder); at != std::string_view::npos) {
      file.remove_prefix(at + folder.size());
      return std::string{file.substr(0, file.find('/'))};
    }
  }
  return std::nullopt;
}

bool is_nvidias(const Text& module) {
  return starts_with_any(
      module, {"libcublas", "libcudnn", "libcufft", "libcurand", "libcusolver", "libcusparse", "libnccl"});
}

bool is_known_library(const Text& module) {
  return std::ranges::any_of(kLibraryFiles, [&](const KnownAs& known) {
    const auto& [start, name] = known;
    return module && module->starts_with(start);
  });
}

Text library_name(std::string_view path) {
  const std::string file = file_name(path);
  if (file.find(".so") == std::string::npos) return std::nullopt;
  for (const auto& [start, name] : kLibraryFiles) {
    if (file.starts_with(start)) return std::string{name};
  }
  if (file.starts_with("lib")) return std::nullopt;
  for (const auto& [folder, name] : kLibraryFolders) {
    if (path.find(folder) != std::string_view::npos) return std::string{name};
  }
  const Text package = installed_package(path);
  return package != file ? package : std::nullopt;
}

}  // namespace gmt::reports
