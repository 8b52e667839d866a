/* One test for each fault of libraft that lib/consensus works around, or stays clear of. */
#include "rig.h"

static void a_membership_inside_a_batch_keeps_its_own_index(void **state)
{
    (void)state;
    rig_create("123", 1);
    HEAR(APPEND, .from = 2, .term = 2, .index = 1, .index_term = 1, .commit = 1,
         ENTRIES(command(2, "a"), membership(2, "123+4"), command(2, "b")));
    assert_int_equal(group_membership_index(rig.group), 3);

    reign();
    assert_string_equal(rig.applied, "aMb.");
    assert_true(change_members("1234"));
}

static void an_overwritten_membership_falls_back_to_the_one_before(void **state)
{
    (void)state;
    rig_create("123", 1);
    HEAR(APPEND, .from = 2, .term = 2, .index = 1, .index_term = 1, .commit = 1,
         ENTRIES(membership(2, "123+4"), membership(2, "1234")));
    HEAR(APPEND, .from = 3, .term = 3, .index = 2, .index_term = 2, .commit = 1,
         ENTRIES(command(3, "a")));
    assert_int_equal(group_membership_index(rig.group), 2);

    /* Replica 4 is a standby again: it gets the log, and one other voter makes a majority. */
    reign();
    assert_int_not_equal(propose("b"), 0);
    assert_string_equal(commands_sent(4), "b");
    acknowledge(2);
    assert_string_equal(rig.applied, "Ma.b");
}

static void a_late_append_does_not_lower_the_commit_index(void **state)
{
    (void)state;
    rig_create("123", 1);
    HEAR(APPEND, .from = 2, .term = 2, .index = 1, .index_term = 1, .commit = 3,
         ENTRIES(command(2, "a"), command(2, "b")));
    HEAR(APPEND, .from = 2, .term = 2, .index = 1, .index_term = 1, .commit = 5,
         ENTRIES(command(2, "a")));
    assert_int_equal(group_commit_index(rig.group), 3);
    assert_int_equal(SENT(APPENDED, 2)->index, 3);
}

static void an_append_from_before_the_start_of_the_log_is_taken(void **state)
{
    (void)state;
    rig_create("123", 10);
    HEAR(APPEND, .from = 2, .term = 2, .index = 8, .index_term = 1, .commit = 11,
         ENTRIES(command(1, "x"), command(1, "y"), command(2, "a")));
    assert_false(WAS_SENT(REJECTED, 2));
    assert_int_equal(SENT(APPENDED, 2)->index, 11);
    assert_string_equal(rig.applied, "a");
}

static void a_late_rejection_does_not_undo_what_a_member_has_acknowledged(void **state)
{
    (void)state;
    rig_create("123", 1);
    reign();
    uint64_t index = propose("a");
    uint64_t round = SENT(APPEND, 2)->round;
    acknowledge(2);
    propose("b");
    HEAR(REJECTED, .from = 2, .term = 2, .index = index, .commit = 1, .round = round);
    assert_string_equal(commands_sent(2), "b");
    assert_int_equal(group_member_lag(rig.group, NODE(2)), 1);
}

static void a_pre_vote_from_a_shorter_log_teaches_its_higher_term(void **state)
{
    (void)state;
    rig_create("123", 10);
    HEAR(PRE_VOTE, .from = 2, .term = 6, .index = 4, .index_term = 1);
    assert_false(SENT(PRE_VOTED, 2)->flag);
    assert_false(WAS_SENT(VOTED, 2));
    assert_int_equal(wal_state(group_log(rig.group))->vote, 0);
    /* Replica 2, in term 5, would deny anything lower. */
    assert_int_equal(await_pre_vote(), 6);
}

static void votes_that_come_after_the_election_change_nothing(void **state)
{
    (void)state;
    rig_create("123", 1);
    uint64_t term = await_pre_vote();
    HEAR(APPEND, .from = 2, .term = 1, .index = 1, .index_term = 1);
    HEAR(PRE_VOTED, .from = 3, .term = term, .flag = true);
    assert_int_equal(group_term(rig.group), 1);

    reign();
    HEAR(PRE_VOTED, .from = 3, .term = term + 1, .flag = true);
    HEAR(VOTED, .from = 3, .term = term, .flag = true);
    assert_int_equal(group_reign(rig.group), term);
}

static void a_standby_that_missed_its_promotion_votes_but_does_not_stand(void **state)
{
    (void)state;
    rig_create("234+1", 1);
    HEAR(PRE_VOTE, .from = 2, .term = 2, .index = 2, .index_term = 1);
    assert_true(SENT(PRE_VOTED, 2)->flag);
    HEAR(VOTE, .from = 2, .term = 2, .index = 2, .index_term = 1);
    assert_true(SENT(VOTED, 2)->flag);
    forget_sent();
    run(5000);
    assert_int_equal(sent_count(), 0);
}

static void a_proposal_never_waits_for_a_heartbeat(void **state)
{
    (void)state;
    rig_create("123", 1);
    reign();
    for (uint64_t pause_ms = 0; pause_ms < 3000; pause_ms += 170) {
        run(pause_ms);
        assert_int_not_equal(propose("a"), 0);
        assert_string_equal(commands_sent(2), "a");
        assert_string_equal(commands_sent(3), "a");
        acknowledge(2);
        acknowledge(3);
    }
}

static void a_standby_catches_up_without_counting(void **state)
{
    (void)state;
    rig_create("123", 1);
    reign();
    assert_true(change_members("123+4"));
    assert_int_equal(group_member_lag(rig.group, NODE(4)), UINT64_MAX);
    acknowledge(4);
    assert_int_equal(group_member_lag(rig.group, NODE(4)), 0);
    assert_string_equal(rig.applied, ".");
    assert_false(change_members("1234"));
    acknowledge(2);
    assert_string_equal(rig.applied, ".M");
    assert_true(change_members("1234"));
}

static void the_lead_is_handed_over_only_once_the_successor_has_everything(void **state)
{
    (void)state;
    rig_create("123", 1);
    reign();
    uint64_t first = propose("a");
    propose("b");
    acknowledge(3);
    hand_over(2);
    assert_false(WAS_SENT(TAKE_OVER, 2));
    assert_int_equal(propose("c"), 0);
    HEAR(APPENDED, .from = 2, .term = 2, .index = first);
    assert_false(WAS_SENT(TAKE_OVER, 2));
    acknowledge(2);
    assert_int_equal(SENT(TAKE_OVER, 2)->index, last_index());
}

static void a_successor_that_never_catches_up_blocks_writes_only_briefly(void **state)
{
    (void)state;
    rig_create("123", 1);
    reign();
    propose("a");
    acknowledge(3);
    hand_over(2);
    assert_false(group_takes_proposals(rig.group));
    run(500);
    assert_int_not_equal(propose("b"), 0);
}

static void a_new_leader_commits_an_entry_of_its_own_before_anything_else(void **state)
{
    (void)state;
    rig_create("123", 1);
    HEAR(APPEND, .from = 2, .term = 2, .index = 1, .index_term = 1, .commit = 2,
         ENTRIES(command(2, "a")));
    elect();
    assert_int_equal(last_index(), 3);
    assert_int_equal(propose("b"), 0);
    assert_false(change_members("123+4"));
    acknowledge(2);
    assert_string_equal(rig.applied, "a.");
    assert_int_equal(group_reign(rig.group), 3);
}

static void a_candidate_that_nobody_answers_raises_its_term_only_once(void **state)
{
    (void)state;
    rig_create("123", 1);
    HEAR(PRE_VOTED, .from = 2, .term = await_pre_vote(), .flag = true);
    assert_int_equal(SENT(VOTE, 3)->term, 2);
    run(20000);
    assert_int_equal(group_term(rig.group), 2);
    assert_int_equal(await_pre_vote(), 3);
}

static void a_follower_forgets_the_leader_of_a_term_that_is_over(void **state)
{
    (void)state;
    rig_create("123", 1);
    HEAR(APPEND, .from = 2, .term = 2, .index = 1, .index_term = 1);
    assert_int_equal(group_leader(rig.group), NODE(2));
    HEAR(VOTE, .from = 3, .term = 3, .index = 1, .index_term = 1, .flag = true);
    assert_true(SENT(VOTED, 3)->flag);
    assert_int_equal(*begin_read(), READ_REFUSED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_membership_inside_a_batch_keeps_its_own_index),
        RIG_TEST(an_overwritten_membership_falls_back_to_the_one_before),
        RIG_TEST(a_late_append_does_not_lower_the_commit_index),
        RIG_TEST(an_append_from_before_the_start_of_the_log_is_taken),
        RIG_TEST(a_late_rejection_does_not_undo_what_a_member_has_acknowledged),
        RIG_TEST(a_pre_vote_from_a_shorter_log_teaches_its_higher_term),
        RIG_TEST(votes_that_come_after_the_election_change_nothing),
        RIG_TEST(a_standby_that_missed_its_promotion_votes_but_does_not_stand),
        RIG_TEST(a_proposal_never_waits_for_a_heartbeat),
        RIG_TEST(a_standby_catches_up_without_counting),
        RIG_TEST(the_lead_is_handed_over_only_once_the_successor_has_everything),
        RIG_TEST(a_successor_that_never_catches_up_blocks_writes_only_briefly),
        RIG_TEST(a_new_leader_commits_an_entry_of_its_own_before_anything_else),
        RIG_TEST(a_candidate_that_nobody_answers_raises_its_term_only_once),
        RIG_TEST(a_follower_forgets_the_leader_of_a_term_that_is_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
