/* A transaction across two tables, whose router dies at every moment in turn. */
#include "sim/scene.h"

/* The table that is made first has the lower keys, and so the primary. */
#define PRIMARY "primary"
#define SECONDARY "secondary"
#define KEY "'Key':{'pk':{'S':'%u'},'sk':{'S':'-'}}"
#define COUNT_ONE                                                                                  \
    ",'UpdateExpression':'ADD hits :one','ExpressionAttributeValues':{':one':{'N':'1'}}}}"

enum {
    ROUTER = A2,
    MARKED_MS = 400, /* if the router's death can be seen */
    SWEEPS = 5,      /* each message has a random delay, so one sweep can step over a moment */
};

static void start(void)
{
    scene_create(4);
    cluster->nodes[ROUTER].config.roles = ROLE_ROUTER;
    cluster_set(cluster, "token_retention_s", "20");
    scene_start();
    world_conditions(cluster->world)->network_us = 3000;
}

static void create_tables(void)
{
    EXPECT(create_table(A1, PRIMARY, false), 200, "");
    EXPECT(create_table(A1, SECONDARY, false), 200, "");
}

static struct sim_call *transact(size_t via, unsigned number)
{
    return cluster_send(cluster, via, "TransactWriteItems",
                        "{'ClientRequestToken':'%u','TransactItems':["
                        "{'Update':{'TableName':'" PRIMARY "'," KEY COUNT_ONE ","
                        "{'Update':{'TableName':'" SECONDARY "'," KEY COUNT_ONE "]}",
                        number, number, number);
}

static uint64_t hits_in(const char *table, unsigned number)
{
    return hits(cluster_send(cluster, B1, "GetItem",
                             "{'TableName':'%s','ConsistentRead':true," KEY "}", table, number));
}

/* Returns whether the client had its answer by then. */
static bool kill_router_after(unsigned delay_ms, unsigned number)
{
    MUST(cluster_start_all(cluster));
    struct sim_call *call = transact(ROUTER, number);
    run(delay_ms);
    bool answered = call->done;
    machine_crash(machine(ROUTER), CRASH_KILL);
    return answered;
}

static void others_finish_or_cancel_it_and_a_repeat_applies_it_once(void **state)
{
    (void)state;
    start();
    create_tables();
    EXPECT(transact(A1, UINT32_MAX), 200, ""); /* which opens the ledger */
    unsigned committed = 0, cancelled = 0;
    for (unsigned number = 0, delay_ms = 0, sweeps = 0; sweeps < SWEEPS; number++) {
        bool answered = kill_router_after(delay_ms, number);
        delay_ms = answered ? 0 : delay_ms + 1;
        sweeps += answered;
        uint64_t killed_ms = now_ms();
        run(100);
        uint64_t secondary = hits_in(SECONDARY, number);
        assert_in_range(now_ms() - killed_ms, 0, MARKED_MS);
        assert_int_equal(secondary, hits_in(PRIMARY, number));
        *(secondary ? &committed : &cancelled) += !answered;
        EXPECT(transact(C1, number), 200, "");
        assert_int_equal(hits_in(PRIMARY, number), 1);
        assert_int_equal(hits_in(SECONDARY, number), 1);
    }
    assert_true(committed && cancelled);
    cluster->forgets_soon = true;
    MUST(cluster_start_all(cluster) && invariants_settle(cluster));
}

static void what_has_committed_is_finished_before_the_primary_is_deleted(void **state)
{
    (void)state;
    start();
    unsigned committed = 0;
    bool answered = false;
    for (unsigned delay_ms = 0; !answered; delay_ms++) {
        create_tables();
        answered = kill_router_after(delay_ms, delay_ms);
        run(100);
        uint64_t primary = hits_in(PRIMARY, delay_ms);
        EXPECT(cluster_send(cluster, A1, "DeleteTable", "{'TableName':'" PRIMARY "'}"), 200, "");
        assert_int_equal(hits_in(SECONDARY, delay_ms), primary);
        committed += primary && !answered;
        EXPECT(cluster_send(cluster, A1, "DeleteTable", "{'TableName':'" SECONDARY "'}"), 200, "");
    }
    assert_true(committed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(others_finish_or_cancel_it_and_a_repeat_applies_it_once),
        SCENE_TEST(what_has_committed_is_finished_before_the_primary_is_deleted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
