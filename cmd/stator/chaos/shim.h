/* The shim is a library that `stator chaos` carries inside itself and preloads into its own nodes,
 * so that statord needs no hooks. Each node's shim obeys a block of shared memory. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/* Names the file that holds the block. */
#define SHIM_VARIABLE "STATOR_CHAOS_CONTROL"

enum {
    SHIM_DETOURS_MAX = 20
};

enum shim_syncs {
    SYNCS_WORK,
    SYNCS_FAIL,
    SYNCS_STALL,
};

struct shim_control {
    /* Set before the node starts: a connection to one loopback port goes to another. */
    struct {
        uint16_t from, to;
    } detours[SHIM_DETOURS_MAX];

    _Atomic enum shim_syncs syncs;
    _Atomic int64_t clock_offset_s; /* of the wall clock */

    /* Set by the shim. */
    atomic_uint starts; /* a node may also start again by itself */
    atomic_bool failed_a_sync;
};

extern const unsigned char shim_image[];
extern const size_t shim_image_size;
