/* The Raft log on real files and threads: two writers fill it many times over, and it is reopened.
 */
#include "stage.h"
#include "store/wal.h"

#include <stdatomic.h>

enum {
    LAST_INDEX = 3000,
    BURST = 10,
    QUIET_ID = 100, /* plus the worker: a group with one entry, which is never applied */
};

static struct member {
    struct task start;
    struct loop *loop;
    struct wal_writer *writer;
    struct wal_group *group;
    uint64_t id;
    bool loading;
} members[STAGE_WORKERS];

static struct wal *wal;
static atomic_uint finished;

static struct bytes data_of(uint64_t id, uint64_t index, uint8_t *room)
{
    size_t size = 500 + index % 1000;
    return bytes_of(memset(room, (int)(id + index), size), size);
}

static void append(struct wal_group *group, uint64_t id)
{
    uint8_t room[1500];
    uint64_t index = wal_state(group)->last_index + 1;
    wal_append(group, index, 1, 0, data_of(id, index, room));
}

static void on_synced(void *owner, uint64_t ticket)
{
    (void)ticket;
    struct member *member = owner;
    const struct wal_state *state = wal_state(member->group);
    for (int i = 0; i < BURST && state->last_index < LAST_INDEX; i++)
        append(member->group, member->id);
    if (wal_backlog(member->writer) == 0 && state->base_index > 0 && !member->loading) {
        member->loading = true;
        wal_load(member->group, state->last_index - 50);
    }
}

static void on_progress(void *owner, uint64_t *applied_index, uint64_t *unpinned_index)
{
    struct member *member = owner;
    uint64_t last_index = member ? wal_state(member->group)->last_index : 0;
    *applied_index = MIN(last_index, LAST_INDEX - 100);
    *unpinned_index = UINT64_MAX;
}

static void on_compacted(void *owner)
{
    assert_non_null(owner);
}

static void on_loaded(void *owner)
{
    struct member *member = owner;
    uint8_t room[1500];
    struct wal_entry entry = wal_entry(member->group, LAST_INDEX - 50);
    assert_true(
        bytes_equal(bytes_of(entry.data, entry.size), data_of(member->id, LAST_INDEX - 50, room)));
    if (++finished == STAGE_WORKERS)
        stage_finish(loop_host(member->loop));
}

static void flush_nothing(void *context)
{
    (void)context;
}

static void open_log(struct host *host)
{
    struct wal_options options = {64 * KIB,      256 * KIB,     MIB,  0,
                                  STAGE_WORKERS, flush_nothing, NULL, NULL};
    struct error error;
    if (wal_open(host, stage_path("log"), &options, &wal, &error) < 0)
        fail_msg("%s", error.message);
}

static void start_member(struct task *task)
{
    static const struct wal_handlers handlers = {on_synced, on_progress, on_compacted,
                                                 on_loaded, NULL,        NULL};
    struct member *member = CONTAINER_OF(task, struct member, start);
    member->writer = wal_writer_create(wal, member->loop, &handlers, member);
    member->group = wal_claim(member->writer, member->id, member);
    append(wal_claim(member->writer, QUIET_ID + member->id, NULL), QUIET_ID + member->id);
}

static void start_writing(struct host *host)
{
    open_log(host);
    for (unsigned i = 0; i < STAGE_WORKERS; i++) {
        members[i] = (struct member){.loop = host_loop(host, i), .id = i};
        loop_post(members[i].loop, &members[i].start, start_member);
    }
}

static void read_back(struct host *host)
{
    open_log(host);
    assert_int_equal(wal_recovered_count(wal), 2 * STAGE_WORKERS);
    for (size_t i = 0; i < wal_recovered_count(wal); i++) {
        uint64_t id = 0;
        struct wal_group *group = wal_recovered(wal, i, &id);
        const struct wal_state *state = wal_state(group);
        assert_int_equal(state->last_index, id < QUIET_ID ? LAST_INDEX : 1);
        assert_int_equal(state->base_index > 0, id < QUIET_ID);
        for (uint64_t index = state->base_index + 1; index <= state->last_index; index++) {
            uint8_t room[1500];
            struct bytes data;
            struct error error;
            SUCCEEDS(wal_read(group, index, &data, &error));
            assert_true(bytes_equal(data, data_of(id, index, room)));
        }
    }
    wal_close(wal);
}

static void the_log_turns_over_and_reopens(void **state)
{
    (void)state;
    stage_run(start_writing);
    wal_close(wal);
    stage_act(read_back);
}

int main(void)
{
    const struct CMUnitTest tests[] = {STAGE_TEST(the_log_turns_over_and_reopens)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
