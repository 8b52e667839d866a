/* What it takes to confirm a consistent read. */
#include "rig.h"

static void a_leader_of_three_needs_one_answer_to_a_question_asked_after_the_read(void **state)
{
    (void)state;
    rig_create("123", 1);
    reign();
    const enum verdict *first = begin_read();
    uint64_t round = SENT(ASK_TERM, 2)->round;
    assert_false(WAS_SENT(ASK_TERM, 3));
    const enum verdict *second = begin_read();
    assert_int_equal(*first, READ_WAITS);

    HEAR(TERM, .from = 2, .term = 2, .round = round);
    assert_int_equal(*first, READ_CONFIRMED);
    uint64_t next_round = SENT(ASK_TERM, 2)->round;
    HEAR(TERM, .from = 3, .term = 2, .round = round);
    assert_int_equal(*second, READ_WAITS);
    HEAR(TERM, .from = 2, .term = 2, .round = next_round);
    assert_int_equal(*second, READ_CONFIRMED);
}

static void a_leader_of_four_needs_two_different_voters(void **state)
{
    (void)state;
    rig_create("1234+5", 1);
    reign();
    const enum verdict *read = begin_read();
    uint64_t round = SENT(ASK_TERM, 2)->round;
    HEAR(TERM, .from = 2, .term = 2, .round = round);
    HEAR(TERM, .from = 2, .term = 2, .round = round);
    HEAR(TERM, .from = 5, .term = 2, .round = round);
    assert_int_equal(*read, READ_WAITS);
    HEAR(TERM, .from = 4, .term = 2, .round = round);
    assert_int_equal(*read, READ_CONFIRMED);
}

static void a_leader_that_nobody_answers_asks_everybody_and_then_gives_up(void **state)
{
    (void)state;
    rig_create("123", 1);
    reign();
    const enum verdict *read = begin_read();
    run(50);
    assert_true(WAS_SENT(ASK_TERM, 3));
    run(1000);
    assert_int_equal(*read, READ_REFUSED);
}

static void a_leader_that_hears_of_a_later_term_refuses(void **state)
{
    (void)state;
    rig_create("123", 1);
    reign();
    const enum verdict *read = begin_read();
    HEAR(TERM, .from = 2, .term = 3, .round = SENT(ASK_TERM, 2)->round);
    assert_int_equal(*read, READ_REFUSED);
    assert_int_equal(group_reign(rig.group), 0);
}

static void a_new_leader_confirms_nothing_before_it_has_committed(void **state)
{
    (void)state;
    rig_create("123", 1);
    elect();
    HEAR(ASK_COMMIT, .from = 3, .term = 2, .round = 77);
    assert_false(WAS_SENT(COMMIT, 3));
    assert_false(WAS_SENT(ASK_TERM, 2));
    acknowledge(2);
    HEAR(TERM, .from = 2, .term = 2, .round = SENT(ASK_TERM, 2)->round);
    assert_int_equal(SENT(COMMIT, 3)->index, last_index());
}

static void the_question_of_one_voter_of_three_is_its_own_proof(void **state)
{
    (void)state;
    rig_create("123", 1);
    reign();
    HEAR(ASK_COMMIT, .from = 3, .term = 2, .round = 77);
    assert_int_equal(SENT(COMMIT, 3)->index, last_index());
    assert_int_equal(SENT(COMMIT, 3)->round, 77);
    assert_false(WAS_SENT(ASK_TERM, 2));
}

static void a_question_from_another_term_or_a_stranger_is_refused(void **state)
{
    (void)state;
    rig_create("123", 1);
    reign();
    HEAR(ASK_COMMIT, .from = 5, .term = 2);
    assert_int_equal(SENT(COMMIT, 5)->index, 0);
    HEAR(ASK_COMMIT, .from = 3, .term = 3);
    assert_int_equal(SENT(COMMIT, 3)->index, 0);
}

static void the_question_of_one_voter_of_four_waits_for_a_majority(void **state)
{
    (void)state;
    rig_create("1234", 1);
    reign();
    HEAR(ASK_COMMIT, .from = 4, .term = 2, .round = 77);
    assert_false(WAS_SENT(COMMIT, 4));
    uint64_t round = SENT(ASK_TERM, 2)->round;
    HEAR(TERM, .from = 2, .term = 2, .round = round);
    HEAR(TERM, .from = 3, .term = 2, .round = round);
    assert_int_equal(SENT(COMMIT, 4)->index, last_index());
    assert_int_equal(SENT(COMMIT, 4)->round, 77);
}

static void the_question_of_a_standby_proves_nothing(void **state)
{
    (void)state;
    rig_create("123+4", 1);
    reign();
    HEAR(ASK_COMMIT, .from = 4, .term = 2, .round = 77);
    assert_false(WAS_SENT(COMMIT, 4));
    HEAR(TERM, .from = 2, .term = 2, .round = SENT(ASK_TERM, 2)->round);
    assert_int_equal(SENT(COMMIT, 4)->index, last_index());
}

static void read_waits_for_the_commit_index_of(const char *members)
{
    rig_create(members, 1);
    HEAR(APPEND, .from = 2, .term = 1, .index = 1, .index_term = 1, ENTRIES(command(1, "a")));
    const enum verdict *read = begin_read();
    uint64_t round = SENT(ASK_COMMIT, 2)->round;
    HEAR(COMMIT, .from = 2, .term = 1, .index = 1, .round = round - 1);
    HEAR(COMMIT, .from = 2, .term = 1, .index = 2, .round = round);
    assert_int_equal(*read, READ_WAITS);
    HEAR(APPEND, .from = 2, .term = 1, .index = 2, .index_term = 1, .commit = 2, .quiet = true);
    assert_int_equal(*read, READ_CONFIRMED);
    assert_string_equal(rig.applied, "a");
}

static void a_follower_reads_once_it_has_applied_what_the_leader_names(void **state)
{
    (void)state;
    read_waits_for_the_commit_index_of("123");
}

static void a_standby_reads_once_it_has_applied_what_the_leader_names(void **state)
{
    (void)state;
    read_waits_for_the_commit_index_of("234+1");
}

static void a_follower_refuses_when_its_leader_cannot_say(void **state)
{
    (void)state;
    rig_create("123", 1);
    HEAR(APPEND, .from = 2, .term = 1, .index = 1, .index_term = 1);
    const enum verdict *read = begin_read();
    HEAR(COMMIT, .from = 2, .term = 1, .index = 0, .round = SENT(ASK_COMMIT, 2)->round);
    assert_int_equal(*read, READ_REFUSED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_leader_of_three_needs_one_answer_to_a_question_asked_after_the_read),
        RIG_TEST(a_leader_of_four_needs_two_different_voters),
        RIG_TEST(a_leader_that_nobody_answers_asks_everybody_and_then_gives_up),
        RIG_TEST(a_leader_that_hears_of_a_later_term_refuses),
        RIG_TEST(a_new_leader_confirms_nothing_before_it_has_committed),
        RIG_TEST(the_question_of_one_voter_of_three_is_its_own_proof),
        RIG_TEST(a_question_from_another_term_or_a_stranger_is_refused),
        RIG_TEST(the_question_of_one_voter_of_four_waits_for_a_majority),
        RIG_TEST(the_question_of_a_standby_proves_nothing),
        RIG_TEST(a_follower_reads_once_it_has_applied_what_the_leader_names),
        RIG_TEST(a_standby_reads_once_it_has_applied_what_the_leader_names),
        RIG_TEST(a_follower_refuses_when_its_leader_cannot_say),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
