#include "interpose/ioctl/requests.h"

#include <sys/ioctl.h>
#include <sys/mman.h>

#include <array>
#include <cstring>

#include "interpose/arch/x86_64/machine.h"
#include "tracer/session.h"

namespace gmt::interpose {
namespace {

using tracer::CallScope;
using tracer::ObjectName;

constexpr unsigned kRequestType = 'F';
constexpr unsigned kFree = 0x29;
constexpr unsigned kAllocate = 0x2B;
constexpr unsigned kHeapControl = 0x4A;

constexpr uint32_t kDeviceMemoryClass = 0x40;
constexpr uint32_t kDeviceClass = 0x80;
constexpr uint32_t kSubdeviceClass = 0x2080;
constexpr uint32_t kHeapAllocate = 2;
constexpr uint32_t kHeapFree = 3;

constexpr uint32_t kAddressSpaceOnlyFlag = 0x80000;
constexpr uint32_t kNotOnDeviceAttr = 3U << 25U;

class Fields {
 public:
  explicit Fields(const void* data) : data_{static_cast<const char*>(data)} {}

  template <class T = uint32_t>
  [[nodiscard]] T at(size_t offset) const {
    T value{};
    std::memcpy(&value, data_ + offset, sizeof value);
    return value;
  }

 private:
  const char* data_;
};

// If a layout changes, what we take for a pointer can be anything.
bool is_mapped(const void* pointer, size_t bytes) {
  using arch::kPageBytes;
  const auto begin = reinterpret_cast<uintptr_t>(pointer);
  std::array<unsigned char, 2> resident{};
  return mincore(reinterpret_cast<void*>(begin - begin % kPageBytes), begin % kPageBytes + bytes,
                 resident.data()) == 0;
}

void allocated(CallScope& call, ObjectName name, uint32_t parent, recording::Block block) {
  if ((block.flags & kAddressSpaceOnlyFlag) != 0 || (block.attr & kNotOnDeviceAttr) != 0) return;
  tracer::Blocks& blocks = call.session().blocks;
  block.handle = name.key();
  block.gpu = blocks.gpu_of({name.client, parent});
  if (block.status == 0) blocks.add_block(name, parent);
  call.block_requested(block);
}

void freed(CallScope& call, ObjectName name) {
  for (const uint64_t handle : call.session().blocks.remove(name)) call.block_freed(handle);
}

void read_allocate(CallScope& call, Fields request, size_t bytes) {
  const ObjectName name{request.at(0), request.at(8)};
  const uint32_t parent = request.at(4);
  const uint32_t object_class = request.at(12);
  const auto* pointer = request.at<const void*>(16);
  const uint32_t status = request.at(bytes == 48 ? 40 : 28);
  const Fields parameters{pointer};
  if (object_class == kDeviceMemoryClass && is_mapped(pointer, 72)) {
    allocated(call, name, parent,
              {.bytes = parameters.at<uint64_t>(64),
               .status = status,
               .flags = parameters.at(8),
               .attr = parameters.at(24),
               .attr2 = parameters.at(28)});
  } else if (object_class == kDeviceClass && status == 0 && is_mapped(pointer, 4)) {
    call.session().blocks.add_container(name, parent, parameters.at(0));
  } else if (object_class == kSubdeviceClass && status == 0) {
    call.session().blocks.add_container(name, parent, std::nullopt);
  }
}

void read_heap_control(CallScope& call, Fields request) {
  const ObjectName name{request.at(0), request.at(44)};
  const uint32_t function = request.at(8);
  const uint32_t status = request.at(20);
  if (function == kHeapAllocate) {
    allocated(call, name, request.at(4),
              {.bytes = request.at<uint64_t>(88),
               .status = status,
               .flags = request.at(52),
               .attr = request.at(56)});
  } else if (function == kHeapFree && status == 0) {
    freed(call, name);
  }
}

}  // namespace

bool is_memory_request(unsigned long request) {
  if (_IOC_TYPE(request) != kRequestType) return false;
  const size_t bytes = _IOC_SIZE(request);
  switch (_IOC_NR(request)) {
    case kFree: return bytes == 16;
    case kAllocate: return bytes == 32 || bytes == 48;
    case kHeapControl: return bytes >= 96;
    default: return false;
  }
}

void read_request(CallScope& call, unsigned long request, const void* argument) {
  const Fields fields{argument};
  if (_IOC_NR(request) == kAllocate) {
    read_allocate(call, fields, _IOC_SIZE(request));
  } else if (_IOC_NR(request) == kHeapControl) {
    read_heap_control(call, fields);
  } else if (fields.at(12) == 0) {
    freed(call, {fields.at(0), fields.at(8)});
  }
}

}  // namespace gmt::interpose
