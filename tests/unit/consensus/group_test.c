/* Durability, replication and sleep. */
#include "rig.h"

static void a_vote_leaves_only_when_it_is_durable_and_is_then_never_forgotten(void **state)
{
    (void)state;
    rig_create("123", 1);
    stall_disk(true);
    HEAR(VOTE, .from = 2, .term = 2, .index = 1, .index_term = 1);
    run(500);
    assert_int_equal(sent_count(), 0);
    stall_disk(false);
    assert_true(SENT(VOTED, 2)->flag);

    rig_restart();
    HEAR(VOTE, .from = 3, .term = 2, .index = 1, .index_term = 1);
    assert_false(SENT(VOTED, 3)->flag);
}

static void a_candidate_asks_for_votes_only_when_its_own_is_durable(void **state)
{
    (void)state;
    rig_create("123", 1);
    stall_disk(true);
    HEAR(PRE_VOTED, .from = 2, .term = await_pre_vote(), .flag = true);
    run(500);
    assert_int_equal(sent_count(), 0);
    stall_disk(false);
    assert_int_equal(SENT(VOTE, 2)->term, 2);
}

static void nothing_is_answered_or_applied_in_a_term_that_is_not_durable(void **state)
{
    (void)state;
    rig_create("123", 1);
    HEAR(APPEND, .from = 2, .term = 2, .index = 1, .index_term = 1, ENTRIES(command(2, "a")));
    stall_disk(true);
    HEAR(APPEND, .from = 3, .term = 3, .index = 2, .index_term = 2, .commit = 2);
    assert_int_equal(sent_count(), 0);
    HEAR(ASK_TERM, .from = 3, .term = 3);
    assert_int_equal(sent_count(), 0);
    assert_string_equal(rig.applied, "");
    stall_disk(false);
    assert_int_equal(SENT(APPENDED, 3)->term, 3);
    assert_int_equal(SENT(TERM, 3)->term, 3);
    assert_string_equal(rig.applied, "a");
}

static void an_entry_is_acknowledged_and_applied_only_when_it_is_durable(void **state)
{
    (void)state;
    rig_create("123", 1);
    stall_disk(true);
    HEAR(APPEND, .from = 2, .term = 1, .index = 1, .index_term = 1, .commit = 2,
         ENTRIES(command(1, "a")));
    assert_int_equal(sent_count(), 0);
    HEAR(APPEND, .from = 2, .term = 1, .index = 2, .index_term = 1, .commit = 2);
    assert_int_equal(SENT(APPENDED, 2)->index, 1);
    assert_string_equal(rig.applied, "");
    stall_disk(false);
    assert_int_equal(SENT(APPENDED, 2)->index, 2);
    assert_string_equal(rig.applied, "a");
}

static void a_leader_sends_while_it_syncs_but_does_not_count_itself(void **state)
{
    (void)state;
    rig_create("123", 1);
    reign();
    stall_disk(true);
    uint64_t index = propose("a");
    assert_string_equal(commands_sent(2), "a");
    acknowledge(2);
    assert_int_equal(group_commit_index(rig.group), index - 1);
    stall_disk(false);
    assert_int_equal(group_commit_index(rig.group), index);
}

static void a_sync_under_way_does_not_vouch_for_the_entries_that_replaced_its_own(void **state)
{
    (void)state;
    rig_create("123", 1);
    stall_disk(true);
    HEAR(APPEND, .from = 2, .term = 1, .index = 1, .index_term = 1, ENTRIES(command(1, "a")));
    HEAR(APPEND, .from = 2, .term = 1, .index = 2, .index_term = 1,
         ENTRIES(command(1, "b"), command(1, "c")));
    HEAR(APPEND, .from = 3, .term = 2, .index = 2, .index_term = 1);
    sync_once();

    /* The sync of b, c and the new term is under way. */
    HEAR(APPEND, .from = 3, .term = 2, .index = 2, .index_term = 1, .commit = 4,
         ENTRIES(command(2, "x"), command(2, "y")));
    sync_once();
    assert_string_equal(rig.applied, "a");
    HEAR(APPEND, .from = 3, .term = 2, .index = 4, .index_term = 2, .commit = 4);
    assert_int_equal(SENT(APPENDED, 3)->index, 2);
    sync_once();
    assert_int_equal(SENT(APPENDED, 3)->index, 4);
    assert_string_equal(rig.applied, "axy");
}

static void a_follower_says_where_the_leader_should_try_next(void **state)
{
    (void)state;
    rig_create("123", 1);
    HEAR(APPEND, .from = 2, .term = 2, .index = 1, .index_term = 1, .commit = 2,
         ENTRIES(command(2, "a"), command(2, "b"), command(2, "c")));
    HEAR(APPEND, .from = 3, .term = 3, .index = 9, .index_term = 3, .round = 5);
    assert_int_equal(SENT(REJECTED, 3)->commit, 4); /* its log is shorter: at the end */
    assert_int_equal(SENT(REJECTED, 3)->round, 5);
    HEAR(APPEND, .from = 3, .term = 3, .index = 4, .index_term = 3);
    assert_int_equal(SENT(REJECTED, 3)->commit, 2); /* its log differs: at what is committed */
}

static void a_leader_goes_back_once_for_all_the_rejections_of_a_lost_message(void **state)
{
    (void)state;
    rig_create("123", 1);
    reign();
    uint64_t held = propose("a");
    propose("b"); /* is lost */
    propose("c");
    uint64_t round = SENT(APPEND, 2)->round;
    propose("d");
    HEAR(REJECTED, .from = 2, .term = 2, .index = held + 1, .commit = held, .round = round);
    assert_string_equal(commands_sent(2), "bcd");
    assert_string_equal(commands_sent(3), "");
    HEAR(REJECTED, .from = 2, .term = 2, .index = held + 2, .commit = held, .round = round);
    assert_string_equal(commands_sent(2), "");
}

static void a_silent_member_is_sent_a_window_of_bytes_and_the_rest_as_it_answers(void **state)
{
    (void)state;
    rig_create("123", 1);
    reign();
    uint64_t before = last_index();
    const char *mebibyte = text_of_size(MIB);
    for (int i = 0; i < 6; i++) {
        propose(mebibyte);
        assert_string_equal(commands_sent(2), i < 4 ? "x" : "");
        assert_string_equal(commands_sent(3), "x");
        acknowledge(3);
    }
    /* By now the rest is on disk only. */
    HEAR(APPENDED, .from = 2, .term = 2, .index = before + 1);
    assert_string_equal(commands_sent(2), "x");
    HEAR(APPENDED, .from = 2, .term = 2, .index = before + 5);
    assert_string_equal(commands_sent(2), "x");
}

static void a_member_behind_the_start_of_the_log_is_probed_and_then_gets_a_snapshot(void **state)
{
    (void)state;
    rig_create("123", 10);
    elect();
    acknowledge(3);
    propose("a");
    HEAR(REJECTED, .from = 2, .term = 2, .index = 11, .commit = 4, .round = SENT(APPEND, 2)->round);
    const Pb__RaftMessage *probe = SENT(APPEND, 2);
    assert_int_equal(probe->index, 10);
    assert_string_equal(commands_sent(2), "");
    assert_int_equal(rig.snapshots_asked[2], 0);

    HEAR(REJECTED, .from = 2, .term = 2, .index = 10, .commit = 4, .round = probe->round);
    assert_int_equal(rig.snapshots_asked[2], 1);
    propose("b");
    assert_string_equal(commands_sent(2), "");
    HEAR(APPENDED, .from = 2, .term = 2, .index = 11); /* it has installed the snapshot */
    assert_string_equal(commands_sent(2), "ab");
}

static void an_absent_member_says_so_and_gets_a_snapshot(void **state)
{
    (void)state;
    rig_create("123", 1);
    HEAR(APPEND, .from = 2, .to = 5, .term = 9, .index = 1, .index_term = 1);
    assert_int_equal(SENT(ABSENT, 2)->from, 5);
    assert_int_equal(group_term(rig.group), 1);

    /* Even from a replica that does not lead, since it may need that vote. */
    HEAR(ABSENT, .from = 2, .term = 1);
    assert_int_equal(rig.snapshots_asked[2], 1);
    reign();
    HEAR(ABSENT, .from = 3, .term = 2);
    assert_int_equal(rig.snapshots_asked[3], 1);
}

static void assert_asleep(void)
{
    forget_sent();
    run(10000);
    assert_int_equal(sent_count(), 0);
}

static void a_leader_sleeps_once_all_that_are_up_have_everything(void **state)
{
    (void)state;
    rig_create("123", 1);
    reign();
    run(500);
    assert_true(SENT(APPEND, 2)->flag);
    assert_asleep();

    assert_int_not_equal(propose("a"), 0);
    acknowledge(2);
    run(600);
    assert_false(SENT(APPEND, 2)->flag);
    set_down(3, true);
    run(500);
    assert_true(SENT(APPEND, 2)->flag);
    assert_int_equal(SENT(APPEND, 2)->commit, last_index());
    assert_asleep();

    set_down(3, false);
    run(100);
    assert_false(SENT(APPEND, 3)->flag);
}

static void a_follower_sleeps_until_its_leader_is_down_and_then_stands_at_once(void **state)
{
    (void)state;
    rig_create("123", 1);
    HEAR(APPEND, .from = 3, .term = 1, .index = 1, .index_term = 1, .flag = true, .quiet = true);
    assert_asleep();
    set_down(3, true);
    run(100);
    assert_true(WAS_SENT(PRE_VOTE, 2));
}

static void a_follower_that_lacks_entries_does_not_sleep(void **state)
{
    (void)state;
    rig_create("123", 1);
    HEAR(APPEND, .from = 3, .term = 1, .index = 5, .index_term = 1, .flag = true, .quiet = true);
    assert_true(WAS_SENT(REJECTED, 3));
    assert_int_equal(await_pre_vote(), 2);
}

static void a_replica_without_a_quorum_sleeps_until_a_node_returns(void **state)
{
    (void)state;
    rig_create("123", 1);
    set_down(2, true);
    set_down(3, true);
    assert_asleep();
    set_down(2, false);
    assert_int_equal(await_pre_vote(), 2);
}

static void a_replica_starts_with_a_membership_that_is_on_disk_only(void **state)
{
    (void)state;
    rig_create("123", 1);
    const char *filler = text_of_size(4 * RIG_CACHE_BYTES);
    HEAR(APPEND, .from = 2, .term = 2, .index = 1, .index_term = 1,
         ENTRIES(command(2, "a"), membership(2, "1234"), command(2, filler)));
    assert_null(wal_entry(group_log(rig.group), 3).data);

    rig_restart();
    assert_int_equal(group_membership_index(rig.group), 3);
    await_pre_vote();
    assert_true(WAS_SENT(PRE_VOTE, 4));
    HEAR(APPEND, .from = 2, .term = 2, .index = 4, .index_term = 2, .commit = 4);
    assert_string_equal(rig.applied, "aMx");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_vote_leaves_only_when_it_is_durable_and_is_then_never_forgotten),
        RIG_TEST(a_candidate_asks_for_votes_only_when_its_own_is_durable),
        RIG_TEST(nothing_is_answered_or_applied_in_a_term_that_is_not_durable),
        RIG_TEST(an_entry_is_acknowledged_and_applied_only_when_it_is_durable),
        RIG_TEST(a_leader_sends_while_it_syncs_but_does_not_count_itself),
        RIG_TEST(a_sync_under_way_does_not_vouch_for_the_entries_that_replaced_its_own),
        RIG_TEST(a_follower_says_where_the_leader_should_try_next),
        RIG_TEST(a_leader_goes_back_once_for_all_the_rejections_of_a_lost_message),
        RIG_TEST(a_silent_member_is_sent_a_window_of_bytes_and_the_rest_as_it_answers),
        RIG_TEST(a_member_behind_the_start_of_the_log_is_probed_and_then_gets_a_snapshot),
        RIG_TEST(an_absent_member_says_so_and_gets_a_snapshot),
        RIG_TEST(a_leader_sleeps_once_all_that_are_up_have_everything),
        RIG_TEST(a_follower_sleeps_until_its_leader_is_down_and_then_stands_at_once),
        RIG_TEST(a_follower_that_lacks_entries_does_not_sleep),
        RIG_TEST(a_replica_without_a_quorum_sleeps_until_a_node_returns),
        RIG_TEST(a_replica_starts_with_a_membership_that_is_on_disk_only),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
