/* Where the line runs between a node that has been lied to and one that has crashed. */
#include "fuzz/peer.h"
#include "sim/world/internal.h"

/* The checks that a lie may fail, by a part of their file's name and of their condition. */
static const struct {
    const char *file, *condition;
} lies[] = {
    /* Against Raft's rules: two leaders in a term, a committed entry replaced, and the like. */
    {"deps/raft/", ""},
    {"consensus/group.c", "message->term != group_term(group)"},
    {"consensus/engine.c", "event->type == RAFT_SUBMIT"},
    /* Committed data that cannot be applied. A node that skipped it would differ from the others.
     */
    {"partition/state.c", ""},
    {"placement/catalog.c", ""},
    {"placement/placement.c", "catalog.version == answer->version"},
};

static bool allowed;

void lies_allow(bool allow)
{
    allowed = allow;
}

static void stop_node_if_lied_to(const char *condition, const char *file)
{
    struct heap *heap = heap_select(NULL);
    for (size_t i = 0; allowed && heap && i < COUNT_OF(lies); i++)
        if (strstr(file, lies[i].file) && strstr(condition, lies[i].condition))
            host_fail(CONTAINER_OF(heap, struct machine, heap)->host, "%s", condition);
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's own names
_Noreturn void __real_invariant_failed(const char *condition, const char *file, int line);

_Noreturn void __wrap_invariant_failed(const char *condition, const char *file, int line)
{
    stop_node_if_lied_to(condition, file);
    __real_invariant_failed(condition, file, line);
}

_Noreturn void __wrap___assert_fail(const char *condition, const char *file, unsigned line,
                                    const char *function)
{
    (void)function;
    __wrap_invariant_failed(condition, file, (int)line);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
