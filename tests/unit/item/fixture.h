/* Items and tables for tests, written as JSON with ' in place of ". */
#pragma once

#include "base/message.h"
#include "base/random.h"
#include "item/json.h"
#include "schema.pb-c.h"

#include "unit.h"

/* A test whose `*state` is an arena. */
#define ARENA_TEST(test) cmocka_unit_test_setup_teardown(test, fixture_setup, fixture_teardown)
int fixture_setup(void **state);
int fixture_teardown(void **state);

/* NULL for NULL. */
yyjson_val *fixture_json(struct arena *arena, const char *text);
/* Must be valid. No item for NULL. */
struct bytes fixture_item(struct arena *arena, const char *text);
/* "" for no item. */
const char *fixture_show(struct arena *arena, struct bytes item);
/* `before`, then `unit` `count` times, then `after`. */
const char *fixture_repeat(struct arena *arena, const char *before, const char *unit, size_t count,
                           const char *after);

/* A key whose attributes are listed as in "pk:S sk:N"; the first `partition_count` are its
 * partition key. */
Pb__KeySchema *fixture_key(struct arena *arena, const char *attributes, size_t partition_count);
/* Table 7, with that key, and an index "by_tag" whose key is "tag:S rank:B". */
Pb__Table *fixture_table(struct arena *arena, const char *attributes);

/* JSON of an item with values of all types. Its members come in an order that `order` decides, and
 * all else is decided by `seed`. */
const char *fixture_random_item(struct arena *arena, uint64_t seed, uint64_t order);
/* A copy with a few bytes changed, and perhaps cut short. ASan guards its end. */
struct bytes fixture_damage(struct arena *arena, struct random *random, struct bytes intact);
