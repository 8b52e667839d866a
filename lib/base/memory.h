/* Heap memory. Failure aborts, because admission has bounded the bytes beforehand.
 *
 * All code allocates through these calls and keeps no heap block in a global or thread-local
 * variable: the simulator replaces them, and frees all that a process holds when it crashes. */
#pragma once

#include "base/base.h"

/* Zeroed. */
void *memory_new(size_t size) __attribute__((malloc, returns_nonnull));
/* Like realloc: `block` may be NULL, and added bytes are not initialised. */
void *memory_resize(void *block, size_t size) __attribute__((returns_nonnull));
void memory_free(void *block);

#define NEW(type) ((type *)memory_new(sizeof(type)))
