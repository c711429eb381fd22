#include "kerf/models/weights/pickle.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "kerf/base/error.h"

namespace kerf {
namespace {

using Kind = PickleValue::Kind;

constexpr size_t kMaxInstructions = 4'000'000;  // a tensor takes about 40

/// The instructions of protocols 2 to 5, under their names in Python's pickletools.
enum class Opcode : uint8_t {
  // clang-format off
  proto = 0x80, frame = 0x95, stop = '.', mark = '(',
  none = 'N', newtrue = 0x88, newfalse = 0x89, binfloat = 'G',
  binint1 = 'K', binint2 = 'M', binint = 'J', long1 = 0x8a,
  short_binunicode = 0x8c, binunicode = 'X', short_binstring = 'U', binstring = 'T',
  short_binbytes = 'C', binbytes = 'B', bytearray8 = 0x96,
  empty_tuple = ')', tuple1 = 0x85, tuple2 = 0x86, tuple3 = 0x87, tuple = 't',
  empty_list = ']', append = 'a', appends = 'e', empty_set = 0x8f, additems = 0x90, frozenset = 0x91,
  empty_dict = '}', setitem = 's', setitems = 'u',
  binput = 'q', long_binput = 'r', memoize = 0x94, binget = 'h', long_binget = 'j',
  global = 'c', stack_global = 0x93, reduce = 'R', newobj = 0x81, build = 'b', binpersid = 'Q',
  // clang-format on
};

void expect(bool condition) { require(condition, "its list of contents is damaged"); }

class Machine {
 public:
  Machine(std::string_view& bytes, std::span<const std::string_view> known_names)
      : bytes_(bytes), known_names_(known_names) {}

  Pickle run() && {
    for (size_t count = 0; count < kMaxInstructions; ++count) {
      const auto opcode = static_cast<Opcode>(number(1));
      if (opcode == Opcode::stop) {
        pickle_.root = pop();
        return std::move(pickle_);
      }
      execute(opcode);
    }
    fail("its list of contents has more than {} entries", kMaxInstructions);
  }

 private:
  void execute(Opcode opcode) {
    using enum Opcode;
    // clang-format off
    switch (opcode) {
      case proto:            number(1); break;
      case frame:            number(8); break;
      case mark:             marks_.push_back(stack_.size()); break;

      case none:             push({}); break;
      case binfloat:         number(8); push({}); break;
      case newfalse:         push_integer(0); break;
      case newtrue:          push_integer(1); break;
      case binint1:          push_integer(number(1)); break;
      case binint2:          push_integer(number(2)); break;
      case binint:           push_signed(4); break;
      case long1:            push_signed(number(1)); break;
      case short_binunicode:
      case short_binstring:
      case short_binbytes:   push_text(number(1)); break;
      case binunicode:
      case binstring:
      case binbytes:         push_text(number(4)); break;
      case bytearray8:       push_text(number(8)); break;

      case empty_tuple:
      case empty_list:
      case empty_set:        push_list(0); break;
      case tuple1:           push_list(1); break;
      case tuple2:           push_list(2); break;
      case tuple3:           push_list(3); break;
      case tuple:
      case frozenset:        push_list(count_to_mark()); break;
      case empty_dict:       push({.kind = Kind::dict}); break;
      case append:           add_items(1); break;
      case setitem:          add_items(2); break;
      case appends:
      case setitems:
      case additems:         add_items(count_to_mark()); break;

      case binput:           remember(number(1)); break;
      case long_binput:      remember(number(4)); break;
      case memoize:          remember(memo_.size()); break;
      case binget:           recall(number(1)); break;
      case long_binget:      recall(number(4)); break;

      case global:           push_name_from_lines(); break;
      case stack_global:     push_name_from_stack(); break;
      case reduce:
      case newobj:           push_call(); break;
      case build:            pop(); break;  // an object's attributes, which no tensor needs
      case binpersid:        push({.kind = Kind::persistent, .arguments = pop()}); break;
      default:               fail("it holds the unknown pickle instruction {:#04x}", static_cast<int>(opcode));
    }
    // clang-format on
  }

  uint64_t number(size_t byte_count) { return take_number(bytes_, byte_count); }

  std::string_view line() {
    std::string_view text = take_bytes(bytes_, bytes_.find('\n'));
    bytes_.remove_prefix(1);
    return text;
  }

  PickleValue* top() const {
    expect(!stack_.empty());
    return stack_.back();
  }

  PickleValue* pop() { return pop(1).front(); }

  std::vector<PickleValue*> pop(size_t count) {
    expect(count <= stack_.size());
    std::vector<PickleValue*> values(stack_.end() - count, stack_.end());
    stack_.resize(stack_.size() - count);
    return values;
  }

  size_t count_to_mark() {
    expect(!marks_.empty() && marks_.back() <= stack_.size());
    const size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return count;
  }

  void push(PickleValue value) { stack_.push_back(&pickle_.values.emplace_back(std::move(value))); }
  void push_integer(int64_t integer) { push({.kind = Kind::integer, .integer = integer}); }
  void push_text(uint64_t byte_count) { push({.kind = Kind::text, .text = take_bytes(bytes_, byte_count)}); }
  void push_list(size_t count) { push({.kind = Kind::list, .items = pop(count)}); }

  void push_signed(size_t byte_count) {
    if (byte_count > sizeof(int64_t)) {
      take_bytes(bytes_, byte_count);
      push({});
      return;
    }
    const size_t unused_bits = (64 - 8 * byte_count) % 64;
    push_integer(static_cast<int64_t>(number(byte_count) << unused_bits) >> unused_bits);
  }

  void add_items(size_t count) {
    const std::vector<PickleValue*> items = pop(count);
    top()->items.insert(top()->items.end(), items.begin(), items.end());
  }

  void remember(uint64_t key) { memo_[key] = top(); }

  void recall(uint64_t key) {
    expect(memo_.contains(key));
    stack_.push_back(memo_[key]);
  }

  void push_name(std::string_view module, std::string_view attribute) {
    const std::string name = fmt::format("{}.{}", module.substr(0, 100), attribute.substr(0, 100));
    const auto known = std::ranges::find(known_names_, name);
    require(known != known_names_.end(),
            "it needs the Python code {}, and kerf runs none. Save the weights alone, with "
            "torch.save(model.state_dict(), FILE)",
            name);
    push({.kind = Kind::name, .text = *known});
  }

  void push_name_from_lines() {
    const std::string_view module = line();
    push_name(module, line());
  }

  void push_name_from_stack() {
    const std::vector<PickleValue*> parts = pop(2);
    push_name(parts[0]->as_text(), parts[1]->as_text());
  }

  void push_call() {
    const std::vector<PickleValue*> parts = pop(2);
    expect(parts[0]->kind == Kind::name);
    push({.kind = Kind::call, .text = parts[0]->text, .arguments = parts[1]});
  }

  std::string_view& bytes_;
  std::span<const std::string_view> known_names_;
  Pickle pickle_;
  std::vector<PickleValue*> stack_;
  std::vector<size_t> marks_;
  std::unordered_map<uint64_t, PickleValue*> memo_;
};

}  // namespace

int64_t PickleValue::as_integer() const {
  expect(kind == Kind::integer);
  return integer;
}

std::string_view PickleValue::as_text() const {
  expect(kind == Kind::text);
  return text;
}

std::span<PickleValue* const> PickleValue::as_list() const {
  expect(kind == Kind::list);
  return items;
}

const PickleValue& PickleValue::at(size_t index) const {
  expect(index < as_list().size());
  return *items[index];
}

Pickle read_pickle(std::string_view& bytes, std::span<const std::string_view> known_names) {
  return Machine(bytes, known_names).run();
}

std::string_view take_bytes(std::string_view& bytes, uint64_t count) {
  require(count <= bytes.size(), "it is cut short");
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

uint64_t take_number(std::string_view& bytes, size_t byte_count) {
  uint64_t number = 0;
  std::memcpy(&number, take_bytes(bytes, byte_count).data(), byte_count);
  return number;
}

}  // namespace kerf
