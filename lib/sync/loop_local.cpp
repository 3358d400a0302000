#include <heddle/sync/loop_local.hpp>

#include <heddle/dispatcher.hpp>

#include <stdexcept>

namespace heddle::detail {

struct loop_table::entry {
  const dispatcher* where;
  job root;  ///< Of the loop's runtime. A later runtime's loop may have the same address, but not the same root.
  std::shared_ptr<void> object;
  entry* older;
};

loop_table::~loop_table() {
  for (entry* at = newest_.load(std::memory_order_acquire); at != nullptr;) delete std::exchange(at, at->older);
}

void* loop_table::find() const {
  const dispatcher* here = current_dispatcher();
  if (here == nullptr || !here->traits().is_loop) {
    throw std::logic_error(
        "heddle: a loop_local is for tasks on an event loop: use it in with_context(heddle::loop, f)");
  }
  const job& root = environment::current()->root();
  for (const entry* at = newest_.load(std::memory_order_acquire); at != nullptr; at = at->older) {
    if (at->where == here && at->root == root) return at->object.get();
  }
  return nullptr;
}

void* loop_table::add(std::shared_ptr<void> object) {
  auto* added = new entry{current_dispatcher(), environment::current()->root(), std::move(object), newest_.load()};
  while (!newest_.compare_exchange_weak(added->older, added)) {
  }
  return added->object.get();
}

}  // namespace heddle::detail
