#include "reports/audit/scan/cubin_unpacker.h"

#include <lz4.h>
#include <sys/mman.h>

#include <new>

namespace gmt::scan {

char* CubinUnpacker::buffer() {
  if (buffer_) return buffer_.get();
  constexpr uint64_t kHugePageBytes = 2 * kMiB;
  const bool is_large = capacity_bytes_ >= kHugePageBytes;
  void* memory = nullptr;
  if (posix_memalign(&memory, is_large ? kHugePageBytes : sizeof(void*), capacity_bytes_ + 1) != 0) {
    throw std::bad_alloc{};
  }
  if (is_large) madvise(memory, capacity_bytes_, MADV_HUGEPAGE);
  buffer_.reset(static_cast<char*>(memory));
  return buffer_.get();
}

ZSTD_DCtx* CubinUnpacker::zstd() {
  if (!zstd_) zstd_.reset(ZSTD_createDCtx());
  if (!zstd_) throw std::bad_alloc{};
  return zstd_.get();
}

Extent CubinUnpacker::unpack(const FatbinEntry& cubin) {
  if (cubin.packing == FatbinEntry::Packing::kPlain) return cubin.payload;
  const Block block = cubin.payload.read();
  const std::string_view packed = block.bytes;
  // The errors of both libraries are numbers that no size within the limit equals.
  const uint64_t bytes =
      cubin.packing == FatbinEntry::Packing::kZstd
          ? ZSTD_decompressDCtx(zstd(), buffer(), cubin.unpacked_bytes, packed.data(), packed.size())
          : static_cast<uint64_t>(LZ4_decompress_safe(packed.data(), buffer(),
                                                      static_cast<int>(packed.size()),
                                                      static_cast<int>(cubin.unpacked_bytes)));
  if (bytes != cubin.unpacked_bytes) throw damaged("a cubin does not decompress to its stated size");
  return Extent{{buffer(), bytes}};
}

}  // namespace gmt::scan
