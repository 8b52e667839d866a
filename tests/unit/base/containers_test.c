/* Lists and maps. */
#include "base/list.h"
#include "base/map.h"
#include "base/random.h"
#include "unit.h"

struct item {
    int number;
    struct list_node node;
};

/* The items' numbers as the digits of one, checked in both directions. */
static int digits_of(const struct list *list)
{
    int digits = 0;
    size_t count = 0;
    const struct list_node *previous = NULL;
    LIST_EACH (item, list, struct item, node) {
        assert_ptr_equal(item->node.previous, previous);
        previous = &item->node;
        digits = 10 * digits + item->number;
        count++;
    }
    assert_ptr_equal(list->last, previous);
    assert_int_equal(list->count, count);
    return digits;
}

static void a_list_keeps_its_order_through_removals(void **state)
{
    (void)state;
    struct item items[6] = {0};
    struct list list = {0};
    struct list other = {0};
    for (int i = 0; i < 6; i++) {
        items[i].number = i + 1;
        list_push(i < 5 ? &list : &other, &items[i].node);
    }
    LIST_EACH (item, &list, struct item, node)
        if (item->number % 2)
            list_remove(&item->node);
    list_remove(&items[0].node);
    assert_int_equal(digits_of(&list), 24);

    list_move_all(&other, &list);
    assert_int_equal(digits_of(&other), 624);
    assert_int_equal(digits_of(&list), 0);
    assert_null(LIST_POP(&list, struct item, node));
    assert_ptr_equal(LIST_POP(&other, struct item, node), &items[5]);
    assert_int_equal(digits_of(&other), 24);
}

static void a_map_agrees_with_an_array(void **state)
{
    (void)state;
    static char values[256];
    void *expected[500] = {0};
    struct random random = {1};
    struct map map = {0};
    assert_null(map_remove(&map, 0));
    for (int step = 0; step < 100000; step++) {
        uint64_t key = random_next(&random) % COUNT_OF(expected);
        assert_ptr_equal(map_get(&map, key << 40), expected[key]);
        if (random_one_in(&random, 2)) {
            assert_ptr_equal(map_remove(&map, key << 40), expected[key]);
            expected[key] = NULL;
        } else {
            expected[key] = &values[step % 256];
            map_put(&map, key << 40, expected[key]);
        }
    }
    size_t count = 0;
    for (size_t key = 0; key < COUNT_OF(expected); key++)
        count += expected[key] != NULL;
    assert_int_equal(map.count, count);
    map_free(&map);
}

static void a_visit_sees_each_value_once_and_can_be_left(void **state)
{
    (void)state;
    int visits[100] = {0};
    int total = 0;
    struct map map = {0};
    for (uint64_t key = 0; key < COUNT_OF(visits); key++)
        map_put(&map, key, &visits[key]);
    MAP_EACH (count, &map, int)
        assert_int_equal(++*count, 1);
    MAP_EACH (count, &map, int)
        if ((total += *count) == 99)
            break;
    assert_int_equal(total, 99);
    map_free(&map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_keeps_its_order_through_removals),
        cmocka_unit_test(a_map_agrees_with_an_array),
        cmocka_unit_test(a_visit_sees_each_value_once_and_can_be_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
