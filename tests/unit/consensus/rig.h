/* One real replica on the real log in the simulated world. The test plays all its peers, through a
 * fake of rpc.h.
 *
 * The replica is number 1, and replica N lives on node NODE(N). A membership is written as its
 * voters and then its standbys: "123+4". Calls that act let the world run for a few milliseconds,
 * which is enough for a sync. */
#pragma once

#include "consensus/consensus.h"
#include "sim/world/world.h"
#include "unit/unit.h"

#define NODE(replica) (100 + (uint64_t)(replica))
#define KIND(kind) PB__RAFT_MESSAGE__KIND__##kind
#define ENTRIES(...)                                                                               \
    .entries = (Pb__LogEntry *[]){__VA_ARGS__},                                                    \
    .n_entries = COUNT_OF(((Pb__LogEntry *[]){__VA_ARGS__}))
#define RIG_TEST(test) cmocka_unit_test_teardown(test, rig_destroy)

enum {
    RIG_REPLICAS = 6,
    RIG_CACHE_BYTES = 4096,
};

struct rig {
    struct arena arena;
    struct world *world;
    struct machine *machine;
    struct group_state stored; /* what the store holds at every start */
    struct group *group;
    bool down[RIG_REPLICAS];

    struct buffer sent; /* of pointers to messages */
    char applied[256];  /* since the start: each command's first byte, '.' or 'M' for the others */
    unsigned snapshots_asked[RIG_REPLICAS];
};

extern struct rig rig;

/* Starts the replica with an empty log after `index`, which is of term 1. */
void rig_create(const char *members, uint64_t index);
int rig_destroy(void **unused);
/* Cuts the power and starts again. */
void rig_restart(void);
void run(uint64_t duration_ms);
void stall_disk(bool stalled);
/* Lets a stalled disk finish the one sync that is under way. */
void sync_once(void);
void set_down(uint64_t replica, bool down);

Pb__LogEntry *command(uint64_t term, const char *text);
Pb__LogEntry *membership(uint64_t term, const char *members);
/* A command of that many bytes. */
const char *text_of_size(size_t size);

/* Forgets what was sent so far, and delivers a message. */
#define HEAR(what, ...) hear((Pb__RaftMessage){.kind = KIND(what), __VA_ARGS__})
void hear(Pb__RaftMessage message);
void forget_sent(void);
/* The latest such message to that replica; the test fails if there is none. */
#define SENT(what, to) expect_sent(KIND(what), to, __FILE__, __LINE__)
#define WAS_SENT(what, to) (find_sent(KIND(what), to) != NULL)
const Pb__RaftMessage *find_sent(Pb__RaftMessage__Kind kind, uint64_t to);
const Pb__RaftMessage *expect_sent(Pb__RaftMessage__Kind kind, uint64_t to, const char *file,
                                   int line);
size_t sent_count(void);
/* The first byte of every command sent to that replica, in order. */
const char *commands_sent(uint64_t to);

uint64_t last_index(void);
/* Forgets what was sent, and waits for the replica to ask for pre-votes. Returns their term. */
uint64_t await_pre_vote(void);
/* The other voters elect the replica; nobody has acknowledged anything yet. */
void elect(void);
/* The member says that it holds the whole log. */
void acknowledge(uint64_t replica);
/* Elects the replica, and has every voter acknowledge. */
void reign(void);

/* These forget what was sent first. */
uint64_t propose(const char *text);
bool change_members(const char *members);
void hand_over(uint64_t replica);

enum verdict {
    READ_WAITS,
    READ_CONFIRMED,
    READ_REFUSED,
};

/* Begins a consistent read. The verdict changes as the world runs. */
const enum verdict *begin_read(void);
