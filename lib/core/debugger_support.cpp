// What lib/observe/heddle_gdb.py reads. The program describes its own layout, so the script needs no debug information
// and cannot fall out of step with the library.

#include "debugger_support.hpp"

#include <heddle/detail/fork.hpp>

#include <cstddef>
#include <mutex>
#include <string>
#include <vector>

// Both compilers support offsetof for any class without virtual bases.
#pragma GCC diagnostic ignored "-Winvalid-offsetof"

/// Four words, which a debugger finds by name.
struct heddle_debugger_entry {
  const char* layout;  ///< Lines of "name=number".
  heddle::detail::job_core* const* roots;
  std::size_t root_count;
  const void* name_key;
};

extern "C" {
[[gnu::used]] constinit heddle_debugger_entry heddle_debugger{};
}

namespace heddle::detail {

struct debugger_layout {
  /// The offsets of base classes are measured on `root`.
  static std::string describe(job_core& root) {
    const auto distance = [](const void* from, const void* to) {
      return static_cast<std::size_t>(static_cast<const char*>(to) - static_cast<const char*>(from));
    };
    const auto number = [](auto constant) { return static_cast<std::size_t>(constant); };
    const dispatcher& where = *root.ambient->where;
    const std::size_t state = distance(root.innermost, &root.innermost->state());
    const std::initializer_list<std::pair<const char*, std::size_t>> fields{
        {"job.sibling", distance(&root, static_cast<list_node<sibling>*>(&root))},
        {"job.innermost", offsetof(job_core, innermost)},
        {"job.ambient", offsetof(job_core, ambient)},
        {"job.top", offsetof(job_core, top)},
        {"job.waiter", offsetof(job_core, waiter)},
        {"job.origin", offsetof(job_core, origin)},
        {"job.state", offsetof(job_core, state)},
        {"job.next_step", offsetof(job_core, next_step)},
        {"job.marked", offsetof(job_core, marked)},
        {"frame.caller", offsetof(frame, caller)},
        {"frame.at", offsetof(frame, at)},
        {"block.outer", state + offsetof(block_state, outer)},
        {"block.kind", state + offsetof(block_state, kind)},
        {"block.children", offsetof(nursery, children)},
        {"block.awaiting", offsetof(fork, awaiting_) - offsetof(fork, children) + offsetof(nursery, children)},
        {"ambient.where", offsetof(ambient, where)},
        {"ambient.values", offsetof(ambient, values)},
        {"ambient.outer", offsetof(ambient, outer)},
        {"node.key", offsetof(context_node, key)},
        {"node.value", offsetof(context_node, value)},
        {"node.older", sizeof(context_node)},
        {"node.newer", sizeof(context_node) + sizeof(void*)},
        {"dispatcher.name", distance(&where, &where.name())},
        {"kind.scope", number(block_kind::scope)},
        {"kind.fork", number(block_kind::fork)},
        {"step.wait", number(step::wait)},
        {"state.created", number(run_state::created)},
        {"state.active", number(run_state::active)},
        {"state.suspended", number(run_state::suspended)},
        {"state.completed", number(run_state::completed)}};
    std::string text;
    for (const auto& [name, value] : fields) text += std::string(name) + "=" + std::to_string(value) + "\n";
    return text;
  }
};

namespace {

struct shown_roots {
  std::string layout;
  std::vector<job_core*> roots;

  void publish() const noexcept { heddle_debugger = {layout.c_str(), roots.data(), roots.size(), &task_name}; }
};

constinit std::mutex shown_mutex;
constinit shown_roots* shown = nullptr;  // Never destroyed, as a static runtime may go later.

}  // namespace

void show_to_debugger(job_core& root) {
  const std::lock_guard held(shown_mutex);
  if (shown == nullptr) shown = new shown_roots{debugger_layout::describe(root), {}};
  shown->roots.push_back(&root);
  shown->publish();
}

void hide_from_debugger(job_core& root) noexcept {
  const std::lock_guard held(shown_mutex);
  std::erase(shown->roots, &root);
  shown->publish();
}

}  // namespace heddle::detail
