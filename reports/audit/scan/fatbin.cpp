#include "reports/audit/scan/fatbin.h"

#include <sched.h>

#include <algorithm>
#include <future>
#include <iterator>

#include "reports/audit/scan/cubin.h"
#include "reports/audit/scan/cubin_unpacker.h"

namespace gmt::scan {
namespace {

struct FatbinHeader {
  uint32_t magic;
  uint16_t version;
  uint16_t header_bytes;
  uint64_t entries_bytes;
};

struct EntryHeader {
  uint16_t kind;
  uint16_t version;
  uint32_t header_bytes;
  uint64_t padded_bytes;
  uint32_t compressed_bytes;
  uint32_t options_offset;
  uint32_t code_version;
  uint32_t architecture;
  uint32_t name_offset;
  uint32_t name_bytes;
  uint64_t flags;
  uint64_t obfuscation;
  uint64_t uncompressed_bytes;
};

constexpr uint16_t kPtx = 1;
constexpr uint16_t kCubin = 2;
constexpr uint64_t kLz4Flag = 0x2000;
constexpr uint64_t kZstdFlag = 0x8000;
constexpr uint64_t kArchitectureSpecificFlag = 0x100000;
constexpr uint64_t kFamilySpecificFlag = 0x200000;

FatbinEntry describe(const EntryHeader& header, const Extent& payload) {
  FatbinEntry entry{.is_ptx = header.kind == kPtx,
                    .architecture = {.number = header.architecture},
                    .packing = FatbinEntry::Packing::kPlain,
                    .payload = payload,
                    .unpacked_bytes = payload.size()};
  if ((header.flags & kArchitectureSpecificFlag) != 0) entry.architecture.suffix = 'a';
  if ((header.flags & kFamilySpecificFlag) != 0) entry.architecture.suffix = 'f';
  if ((header.flags & (kLz4Flag | kZstdFlag)) != 0) {
    entry.packing =
        (header.flags & kZstdFlag) != 0 ? FatbinEntry::Packing::kZstd : FatbinEntry::Packing::kLz4;
    entry.payload = payload.part(0, header.compressed_bytes, "a fatbin entry's compressed code");
    entry.unpacked_bytes = header.uncompressed_bytes;
  }
  return entry;
}

void list_entries(const Extent& fatbin, Budget& budget, std::vector<FatbinEntry>& entries) {
  for (uint64_t at = 0; at < fatbin.size();) {
    budget.spend_entry();
    const auto header = fatbin.get<EntryHeader>(at, "a fatbin entry");
    if (header.header_bytes < sizeof header) throw damaged("a fatbin entry's header is too short");
    const Extent payload = fatbin.part(at + header.header_bytes, header.padded_bytes, "a fatbin entry");
    if (header.kind == kPtx || header.kind == kCubin) entries.push_back(describe(header, payload));
    at += header.header_bytes + header.padded_bytes;
  }
}

// Nearly all the time goes into decompression, and each thread holds one cubin, packed and unpacked.
uint64_t thread_count(uint64_t total_bytes, uint64_t bytes_per_thread) {
  constexpr uint64_t kWorthAThreadBytes = 8 * kMiB;
  constexpr uint64_t kAllThreadsBytes = 320 * kMiB;
  constexpr uint64_t kMaxThreads = 8;
  cpu_set_t allowed;
  if (total_bytes < kWorthAThreadBytes || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return 1;
  const auto cores = static_cast<uint64_t>(CPU_COUNT(&allowed));
  return std::clamp<uint64_t>(kAllThreadsBytes / bytes_per_thread, 1, std::min(cores, kMaxThreads));
}

std::vector<std::vector<Kernel>> read_cubins(const std::vector<FatbinEntry>& cubins, Budget& budget) {
  uint64_t total_bytes = 0;
  uint64_t largest_bytes = 0;
  uint64_t largest_packed_bytes = 0;
  for (const FatbinEntry& cubin : cubins) {
    budget.check_cubin(std::max(cubin.unpacked_bytes, cubin.payload.size()));
    total_bytes += cubin.unpacked_bytes;
    largest_bytes = std::max(largest_bytes, cubin.unpacked_bytes);
    largest_packed_bytes = std::max(largest_packed_bytes, cubin.payload.size());
  }
  budget.spend_expansion(total_bytes);

  std::vector<std::vector<Kernel>> kernels(cubins.size());
  std::vector<std::exception_ptr> failures(cubins.size());
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    CubinUnpacker unpacker{largest_bytes};
    for (size_t index = next++; index < cubins.size(); index = next++) {
      try {
        kernels[index] =
            read_kernels(ElfImage{unpacker.unpack(cubins[index])}, cubins[index].architecture, budget);
      } catch (const std::exception&) {
        failures[index] = std::current_exception();
        next = cubins.size();
      }
    }
  };
  std::vector<std::future<void>> others(thread_count(total_bytes, largest_bytes + largest_packed_bytes) - 1);
  // Deferred where no thread can be started.
  for (auto& other : others) other = std::async(std::launch::async | std::launch::deferred, work);
  work();
  for (auto& other : others) other.get();
  // The first in the file, so that the message does not depend on the threads' timing.
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
  return kernels;
}

}  // namespace

std::vector<FatbinEntry> list_fatbins(const Extent& fatbins, Budget& budget) {
  std::vector<FatbinEntry> entries;
  for (uint64_t at = 0; at < fatbins.size();) {
    budget.spend_entry();
    // The linker pads between the fatbins of different objects.
    if (fatbins.get<uint64_t>(at, "a fatbin") == 0) {
      at += sizeof(uint64_t);
      continue;
    }
    const auto header = fatbins.get<FatbinHeader>(at, "a fatbin");
    if (header.magic != kFatbinMagic || header.header_bytes < sizeof header)
      throw damaged("a fatbin has no header");
    list_entries(fatbins.part(at + header.header_bytes, header.entries_bytes, "a fatbin"), budget, entries);
    at += header.header_bytes + header.entries_bytes;
  }
  return entries;
}

void read_fatbin_entries(const std::vector<FatbinEntry>& entries, Budget& budget, File& file) {
  std::vector<FatbinEntry> cubins;
  for (const FatbinEntry& entry : entries) {
    (entry.is_ptx ? file.ptx_architectures : file.cubin_architectures).insert(entry.architecture);
    if (!entry.is_ptx) cubins.push_back(entry);
  }
  if (cubins.empty()) return;
  for (std::vector<Kernel>& kernels : read_cubins(cubins, budget)) {
    std::ranges::move(kernels, std::back_inserter(file.kernels));
    kernels = std::vector<Kernel>{};
  }
}

}  // namespace gmt::scan
