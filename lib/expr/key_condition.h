/* A key condition is a condition of a narrow shape, which becomes a range of store keys. */
#pragma once

#include "base/error.h"
#include "expr/program.h"
#include "schema.pb-c.h"

/* Refuses all but tests joined by AND, each of a different attribute against constants. */
int key_condition_check(const struct program *program, struct error *error);

/* For a program that passed the check. Refuses one that does not fit the schema. */
int key_condition_range(struct arena *arena, const struct program *program, uint64_t table_id,
                        const Pb__KeySchema *schema, struct range *range, struct error *error);
