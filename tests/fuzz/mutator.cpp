// Drives a libFuzzer target where the compiler has no libFuzzer, with seeded mutations of sample files and no
// coverage to guide it. Each input is written to mutated-input first, so the one that fails is left there.
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <random>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "tests/fuzz/chunk_mutations.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

namespace {

using namespace std::string_view_literals;

constexpr const char* kInputFile = "mutated-input";
constexpr unsigned kHangSeconds = 60;
constexpr long kMaxResidentKiB = 1L << 20U;

// The ends of integers' ranges as varints, and JSON values of every type.
constexpr std::array kVarints{"\0"sv,
                              "\x01"sv,
                              "\x7F"sv,
                              "\xFF\xFF\xFF\xFF\x0F"sv,
                              "\x80\x80\x80\x80\x80\x80\x80\x80\x80\x01"sv,
                              "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\x01"sv};
constexpr std::array kValues{"0"sv,  "1"sv,  "-1"sv,    "null"sv,       R"("")"sv,
                             "[]"sv, "{}"sv, "1e308"sv, "4294967296"sv, "18446744073709551615"sv};

// Most keep the length or the syntax, or else few inputs would get past the framing to the analysis.
void mutate(std::string& bytes, std::mt19937& random) {
  if (bytes.empty() || mutate_chunks(bytes, random)) return;
  const auto below = [&](size_t limit) { return random() % limit; };
  const size_t at = below(bytes.size());
  if (const size_t colon = bytes.find(": ", at);
      bytes[0] == '{' && colon != std::string::npos && below(8) > 0) {
    const size_t value = colon + 2;
    bytes.replace(value, bytes.find_first_of(",\n", value) - value, kValues.at(below(kValues.size())));
    return;
  }
  const auto overwrite = [&](size_t where, std::string_view with) {
    bytes.replace(where, with.size(), with);
  };
  switch (below(8)) {
    case 0: return overwrite(at / 8 * 8, bytes.substr(below(bytes.size()) / 8 * 8, 8 * below(16)));
    case 1: bytes.erase(at / 8 * 8, 8 * below(16)); return;
    case 2:
    case 3:
    case 4: return overwrite(at, kVarints.at(below(kVarints.size())));
    default: bytes[at] = static_cast<char>(bytes[at] ^ (1 << below(8)));
  }
}

long resident_peak_kib() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4) {
    std::fputs("usage: FUZZER SEED INPUTS SAMPLE...\n", stderr);
    return EXIT_FAILURE;
  }
  std::vector<std::string> samples;
  for (int i = 3; i < argc; ++i) {
    std::ostringstream content;
    if (!(content << std::ifstream{argv[i], std::ios::binary}.rdbuf())) {
      std::fprintf(stderr, "%s: cannot be read, or is empty\n", argv[i]);
      return EXIT_FAILURE;
    }
    samples.push_back(content.str());
  }

  std::mt19937 random{static_cast<uint32_t>(std::strtoul(argv[1], nullptr, 10))};
  const size_t inputs = std::strtoul(argv[2], nullptr, 10);
  for (size_t i = 0; i < inputs; ++i) {
    std::string bytes = samples[i % samples.size()];
    // The first pass takes the samples as they are, which is also how to repeat a failure.
    for (size_t left = i < samples.size() ? 0 : 1 + random() % 4; left > 0; --left) mutate(bytes, random);
    std::ofstream{kInputFile, std::ios::binary} << bytes;
    alarm(kHangSeconds);
    LLVMFuzzerTestOneInput(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
    if (resident_peak_kib() > kMaxResidentKiB) {
      std::fprintf(stderr, "input %zu took more than 1 GiB\n", i);
      return EXIT_FAILURE;
    }
  }
  std::remove(kInputFile);
  std::printf("%zu inputs, no fault\n", inputs);
}
