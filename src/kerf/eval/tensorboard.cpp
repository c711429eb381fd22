// An event file is a series of TFRecords, each an Event message of tensorboard/compat/proto/event.proto.
#include "kerf/eval/tensorboard.h"

#include <bit>
#include <chrono>
#include <fstream>

#include <boost/crc.hpp>

#include "kerf/base/error.h"

namespace kerf {
namespace {

// Field numbers.
constexpr int kEventWallTime = 1;
constexpr int kEventStep = 2;
constexpr int kEventFileVersion = 3;
constexpr int kEventSummary = 5;
constexpr int kEventSessionLog = 7;
constexpr int kSessionStatus = 1;
constexpr int kSummaryValue = 1;
constexpr int kValueTag = 1;
constexpr int kValueScalar = 2;

constexpr int kStatusStart = 1;

enum class Wire { varint = 0, fixed64 = 1, bytes = 2, fixed32 = 5 };

template <class T>
std::string bytes_of(T value) {
  static_assert(std::endian::native == std::endian::little);
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

std::string key(int field, Wire wire) { return varint(field << 3 | static_cast<int>(wire)); }

std::string integer_field(int field, int64_t value) { return key(field, Wire::varint) + varint(value); }
std::string float_field(int field, float value) { return key(field, Wire::fixed32) + bytes_of(value); }
std::string double_field(int field, double value) { return key(field, Wire::fixed64) + bytes_of(value); }
std::string bytes_field(int field, const std::string& bytes) {
  return key(field, Wire::bytes) + varint(bytes.size()) + bytes;
}

/// Followed by their CRC-32C, masked as TFRecord does it.
std::string with_checksum(const std::string& bytes) {
  boost::crc_optimal<32, 0x1edc6f41, 0xffffffff, 0xffffffff, true, true> crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return bytes + bytes_of<uint32_t>(std::rotr<uint32_t>(crc.checksum(), 15) + 0xa282ead8);
}

double seconds_since_1970() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace

EventWriter::EventWriter(const fs::path& folder, int64_t first_step)
    : path_(folder / fmt::format("events.out.tfevents.{:.6f}.kerf", seconds_since_1970())) {
  write_file(path_, "");
  append(0, bytes_field(kEventFileVersion, "brain.Event:2"));
  append(first_step, bytes_field(kEventSessionLog, integer_field(kSessionStatus, kStatusStart)));
}

void EventWriter::add(int64_t step, const Scalars& scalars) const {
  std::string summary;
  for (const auto& [tag, value] : scalars) {
    summary += bytes_field(kSummaryValue, bytes_field(kValueTag, tag) + float_field(kValueScalar, value));
  }
  append(step, bytes_field(kEventSummary, summary));
}

void EventWriter::append(int64_t step, const std::string& fields) const {
  const std::string event =
      double_field(kEventWallTime, seconds_since_1970()) + integer_field(kEventStep, step) + fields;
  std::ofstream file(path_, std::ios::binary | std::ios::app);
  file << with_checksum(bytes_of<uint64_t>(event.size())) << with_checksum(event) << std::flush;
  require(file.good(), "cannot write {}", path_);
}

}  // namespace kerf
