#include "reports/audit/scan/unwind_table.h"

#include <algorithm>

#include "reports/audit/scan/budget.h"

namespace gmt::scan {
namespace {

using namespace std::string_view_literals;

// Offsets in an entry of 64-bit DWARF.
constexpr uint32_t kDwarf64 = 0xFFFFFFFF;
constexpr uint64_t kLengthAt = 4;
constexpr uint64_t kCommonEntryAt = 12;
constexpr uint64_t kLocationAt = 20;
constexpr uint64_t kInstructionsAt = 36;

// Whole instructions, with the numbers that NVIDIA gives its registers.
constexpr auto kFrameIsAboveR1 = "\x0c\x81\x80\x80\x28"sv;  // DW_CFA_def_cfa; the offset follows.
constexpr auto kKeepsR2 = "\x08\x82\x80\x80\x28"sv;         // DW_CFA_same_value.
constexpr char kAdvance = 0x04;                             // DW_CFA_advance_loc4.
constexpr uint64_t kAdvanceBytes = 5;

uint64_t leb128(std::string_view bytes) {
  uint64_t value = 0;
  for (uint64_t index = 0; index < std::min<uint64_t>(bytes.size(), 5); ++index) {
    const auto byte = static_cast<uint8_t>(bytes[index]);
    value |= uint64_t{byte & 0x7FU} << (7 * index);
    if (byte < 0x80) break;
  }
  return value;
}

// A function moves the stack pointer before it saves anything, so only the first instruction matters.
uint64_t frame_bytes(std::string_view instructions) {
  while (instructions.size() >= kAdvanceBytes && instructions.front() == kAdvance) {
    instructions.remove_prefix(kAdvanceBytes);
  }
  return instructions.starts_with(kFrameIsAboveR1) ? leb128(instructions.substr(kFrameIsAboveR1.size())) : 0;
}

struct Relocation {
  uint64_t offset;
  uint64_t symbol;
};

std::vector<Relocation> read_relocations(const ElfImage& cubin) {
  std::vector<Relocation> relocations;
  for (const auto& [name, row_bytes] : {std::pair{".rel.debug_frame", sizeof(Elf64_Rel)},
                                        std::pair{".rela.debug_frame", sizeof(Elf64_Rela)}}) {
    const Block rows = cubin.table(cubin.find_named(name));
    if (rows.bytes.size() / row_bytes > kMaxTableRows)
      throw over_limit("a cubin has more than 1000000 unwind entries");
    for (uint64_t at = 0; at < rows.bytes.size(); at += row_bytes) {
      const auto row = load<Elf64_Rel>(rows.bytes, at);
      relocations.push_back({row.r_offset, ELF64_R_SYM(row.r_info)});
    }
  }
  std::ranges::sort(relocations, {}, &Relocation::offset);
  return relocations;
}

}  // namespace

std::unordered_map<uint64_t, UnwoundFrames> read_unwind_table(const ElfImage& cubin) {
  const Block table = cubin.table(cubin.find_named(".debug_frame"));
  const std::vector<Relocation> relocations = read_relocations(cubin);
  std::unordered_map<uint64_t, UnwoundFrames> functions;
  bool keeps_r2 = false;  // Of the last common entry: each function has its own, just before it.
  // The table is only evidence, so a form that is not known ends the reading and refuses nothing.
  for (std::string_view rest = table.bytes;
       rest.size() >= kInstructionsAt && load<uint32_t>(rest, 0) == kDwarf64;) {
    const auto length = load<uint64_t>(rest, kLengthAt);
    if (length > rest.size() - kCommonEntryAt || length < kInstructionsAt - kCommonEntryAt) break;
    const std::string_view entry = rest.substr(0, kCommonEntryAt + length);
    const uint64_t location_offset = table.bytes.size() - rest.size() + kLocationAt;
    rest.remove_prefix(entry.size());
    if (load<int64_t>(entry, kCommonEntryAt) == -1) {
      keeps_r2 = entry.find(kKeepsR2) != std::string_view::npos;
      continue;
    }
    const auto relocation = std::ranges::lower_bound(relocations, location_offset, {}, &Relocation::offset);
    if (relocation == relocations.end() || relocation->offset != location_offset) continue;
    if (relocation->symbol >= kMaxTableRows) continue;
    UnwoundFrames& frames = functions[relocation->symbol];
    const uint64_t bytes = frame_bytes(entry.substr(kInstructionsAt));
    if (load<uint64_t>(entry, kLocationAt) == 0) {
      frames.own_bytes = bytes;
      frames.has_frame_pointer = keeps_r2;
    } else {
      frames.largest_callee_bytes = std::max(frames.largest_callee_bytes, bytes);
    }
  }
  return functions;
}

}  // namespace gmt::scan
