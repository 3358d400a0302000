#include <heddle/context.hpp>

#include <heddle/detail/job_core.hpp>
#include <heddle/environment.hpp>

#include "thread.hpp"

namespace heddle {

using detail::ambient;
using detail::context_node;

namespace {

struct context_join final : context_node {
  context_join(const context_node* below, const context_node* above) noexcept : older(below), newer(above) {}
  context_join(const context_join&) = delete;
  context_join& operator=(const context_join&) = delete;
  ~context_join() override { detail::release(newer); }

  const context_node* older;  // Released by `release`, without recursion, as chains grow on this side.
  const context_node* newer;
};

/// Calls `visit` for each leaf, newest first, until it gives true. Gives that leaf.
template <class Visit>
const context_node* find_leaf(const context_node* node, Visit& visit) {
  while (node != nullptr && node->key == nullptr) {
    const auto* join = static_cast<const context_join*>(node);
    if (const context_node* found = find_leaf(join->newer, visit)) return found;
    node = join->older;
  }
  return node != nullptr && visit(*node) ? node : nullptr;
}

template <class Visit>
const context_node* find_leaf(const ambient* in, Visit visit) {
  for (; in != nullptr; in = in->outer) {
    if (const context_node* found = find_leaf(in->values, visit)) return found;
  }
  return nullptr;
}

/// Calls `visit` for each leaf that no newer one hides.
template <class Visit>
void for_each_visible(const ambient* in, Visit visit) {
  // One leaf may stand in several places, if a captured context was laid over its own origin.
  std::size_t position = 0;
  find_leaf(in, [&](const context_node& leaf) {
    std::size_t first = 0;
    find_leaf(in, [&](const context_node& other) { return other.key == leaf.key || (++first, false); });
    if (first == position++) visit(leaf);
    return false;
  });
}

}  // namespace

constinit const context_key<std::string> task_name{"task", nullptr, [](const void* value) noexcept -> std::string_view {
                                                     return *static_cast<const std::string*>(value);
                                                   }};

void detail::release(const context_node* node) noexcept {
  // The only owner needs no atomic operation.
  while (node != nullptr && (node->references.load(std::memory_order_acquire) == 1 ||
                             node->references.fetch_sub(1, std::memory_order_acq_rel) == 1)) {
    delete std::exchange(node, node->key == nullptr ? static_cast<const context_join*>(node)->older : nullptr);
  }
}

const void* detail::find_value(const ambient* in, const any_context_key& key) noexcept {
  const context_node* leaf = find_leaf(in, [&](const context_node& candidate) { return candidate.key == &key; });
  return leaf != nullptr ? leaf->value : nullptr;
}

std::string_view detail::name_in(const ambient* in) noexcept {
  std::string_view name;
  find_leaf(in, [&](const context_node& leaf) {
    if (leaf.key->names_tasks() != nullptr) name = leaf.key->names_tasks()(leaf.value);
    return !name.empty();
  });
  return name;
}

std::string_view current_task_name() noexcept { return detail::name_in(detail::current_ambient()); }

const ambient* detail::current_ambient() noexcept {
  const job_core* running = running_job();
  return running != nullptr ? running->ambient : nullptr;
}

context context::values() const noexcept {
  context alone = *this;
  alone.where_ = nullptr;
  alone.role_ = {};
  return alone;
}

ambient context::over(const ambient& base) const {
  ambient result = base;
  if (where_ != nullptr) {
    result.where = where_;
  } else if (role_ == role::loop && base.home != nullptr) {
    result.where = base.home;
  } else if (role_ != role{} || base.where == nullptr) {
    if (base.runtime == nullptr) detail::throw_misuse("heddle: loop, cpu and blocking mean nothing outside a task");
    result.where = &base.runtime->dispatcher_for(role_ != role{} ? role_ : role::loop);
  }
  if (result.where->traits().is_loop) result.home = result.where;
  if (values_ != nullptr) {
    result.values = values_;
    if (base.values != nullptr) result.outer = &base;
  }
  return result;
}

context operator+(context older, context newer) {
  if (!newer.has_dispatcher()) {
    newer.where_ = older.where_;
    newer.role_ = older.role_;
  }
  if (older.values_ != nullptr) {
    newer.values_ = newer.values_ != nullptr ? new context_join(older.values_, newer.values_) : older.values_;
    older.values_ = nullptr;
  }
  return newer;
}

context current_context() {
  const ambient* in = detail::current_ambient();
  if (in == nullptr) return {};
  context all(*in->where);
  for_each_visible(in, [&](const context_node& leaf) {
    leaf.references.fetch_add(1, std::memory_order_relaxed);
    all = context(&leaf) + std::move(all);
  });
  return all;
}

dispatcher* current_dispatcher() noexcept {
  const ambient* in = detail::current_ambient();
  return in != nullptr ? in->where : nullptr;
}

dispatcher& resolve(const context& where) {
  const ambient* in = detail::current_ambient();
  return *where.over(in != nullptr ? *in : ambient{}).where;
}

time_point current_deadline() noexcept {
  const ambient* in = detail::current_ambient();
  return in != nullptr ? in->deadline : never;
}

std::vector<logged_value> detail::logged_values_in(const ambient* in) {
  std::vector<logged_value> values;
  for_each_visible(in, [&](const context_node& leaf) {
    if (leaf.key->format() == nullptr) return;
    leaf.key->format()(values.insert(values.begin(), {leaf.key->name(), {}})->text, leaf.value);
  });
  return values;
}

std::vector<logged_value> logged_values() { return detail::logged_values_in(detail::current_ambient()); }

void for_each_context_value(void (*visit)(void*, const any_context_key&, const void*), void* state) {
  for_each_visible(detail::current_ambient(), [&](const context_node& leaf) { visit(state, *leaf.key, leaf.value); });
}

}  // namespace heddle
