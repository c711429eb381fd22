// Python's pickle format, read as data. A pickle is a program for a small stack machine, which may import and call
// anything. Here a call is only written down, never made.
#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string_view>
#include <vector>

namespace kerf {

struct PickleValue {
  enum class Kind {
    opaque,   ///< None, or a number that is not an integer of 64 bits
    integer,  ///< or a truth value
    text,     ///< or bytes
    list,     ///< or a tuple or set
    dict,
    name,        ///< of a Python class or function, such as "collections.OrderedDict"
    call,        ///< of the class or function in `text`
    persistent,  ///< a reference to something outside the pickle
  };

  Kind kind = Kind::opaque;
  int64_t integer = 0;
  std::string_view text;
  /// A list's elements, or a dict's keys and values in turn; also those that were added to the result of a call.
  std::vector<PickleValue*> items;
  /// The list that a call was given, or that identifies a persistent reference.
  const PickleValue* arguments = nullptr;

  // Each of these throws if the value is of another kind.
  int64_t as_integer() const;
  std::string_view as_text() const;
  std::span<PickleValue* const> as_list() const;
  const PickleValue& at(size_t index) const;
};

/// The values of one pickle. They point at each other, perhaps in cycles, and into the bytes that they were read from.
struct Pickle {
  std::deque<PickleValue> values;
  const PickleValue* root = nullptr;
};

/// Takes one pickle, of protocol 2 to 5, from the front of `bytes`. One that uses a name other than the `known_names`
/// is refused, by that name.
Pickle read_pickle(std::string_view& bytes, std::span<const std::string_view> known_names);

/// Takes `count` bytes from the front of `bytes`, or throws.
std::string_view take_bytes(std::string_view& bytes, uint64_t count);
/// Takes an unsigned little-endian number of up to 8 bytes.
uint64_t take_number(std::string_view& bytes, size_t byte_count);

}  // namespace kerf
