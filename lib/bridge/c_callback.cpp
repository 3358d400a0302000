#include <heddle/bridge/c_callback.hpp>

#include <heddle/biased_mutex.hpp>

#include <cstdint>
#include <vector>

namespace heddle::detail {

namespace {

// A ticket is a slot's index in the low half of a pointer, and how often that slot has been used in the high half.
constexpr unsigned index_bits = sizeof(std::uintptr_t) * 4;
constexpr std::uintptr_t one_use = std::uintptr_t{1} << index_bits;

struct slot {
  std::uintptr_t ticket;
  c_receiver* receiver = nullptr;
  std::size_t next_free = 0;
};

struct ticket_table {
  biased_mutex mutex;
  std::vector<slot> slots;
  std::size_t first_free = 0;  // The size of `slots` if none is.
};

/// Never destroyed, as a library may call back while the process exits.
ticket_table& tickets() {
  static auto* const table = new ticket_table;
  return *table;
}

}  // namespace

void* c_ticket::issue(std::unique_ptr<c_receiver> receiver) {
  ticket_table& table = tickets();
  const biased_mutex::guard held(table.mutex);
  if (table.first_free == table.slots.size()) table.slots.push_back({table.first_free, nullptr, table.first_free + 1});
  slot& taken = table.slots[table.first_free];
  table.first_free = taken.next_free;
  taken.receiver = receiver.release();
  do {
    taken.ticket += one_use;
  } while (taken.ticket == 0);
  return number_ = reinterpret_cast<void*>(taken.ticket);  // NOLINT(performance-no-int-to-ptr): it is never followed.
}

std::unique_ptr<c_receiver> c_ticket::redeem(void* number) noexcept {
  if (number == nullptr) return nullptr;
  const auto ticket = reinterpret_cast<std::uintptr_t>(number);
  const std::size_t index = ticket % one_use;
  ticket_table& table = tickets();
  const biased_mutex::guard held(table.mutex);
  if (index >= table.slots.size()) return nullptr;
  slot& found = table.slots[index];
  if (found.ticket != ticket || found.receiver == nullptr) return nullptr;
  found.next_free = std::exchange(table.first_free, index);
  return std::unique_ptr<c_receiver>(std::exchange(found.receiver, nullptr));
}

}  // namespace heddle::detail
