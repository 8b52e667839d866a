/* Every choice lowers a sum of squares: of each node's replicas and bytes, as shares of its zone's
 * mean, or of its leaders. So while the data stays as it is, nothing is ever moved back; and
 * nothing is moved at all for a small difference, so that ordinary writes do not keep the cluster
 * busy. */
#include "placement/balance.h"

#define TOLERANCE 0.1
#define LEAST_GAIN 0.25 /* of what the move would cost between two even nodes */
#define LEAST_MEAN_BYTES ((double)MIB)

struct means {
    double replicas, bytes;
};

static bool serves(const struct resident *resident, size_t zone)
{
    return resident && resident->zone == zone && resident->standing == STANDING_SERVING;
}

static bool strays(double amount, double mean)
{
    return amount > mean * (1 + TOLERANCE) || amount < mean * (1 - TOLERANCE);
}

/* Returns whether some node is beyond the tolerance. */
static bool measure_zone(const struct census *census, size_t zone, struct means *means)
{
    *means = (struct means){0};
    double nodes = 0;
    for (size_t i = 0; i < census->count; i++) {
        if (serves(&census->residents[i], zone)) {
            nodes++;
            means->replicas += (double)census->residents[i].replicas;
            means->bytes += (double)census->residents[i].bytes;
        }
    }
    if (nodes < 2)
        return false;
    means->replicas /= nodes;
    means->bytes /= nodes;
    bool uneven = false;
    for (size_t i = 0; i < census->count; i++)
        uneven |= serves(&census->residents[i], zone) &&
                  (strays((double)census->residents[i].replicas, means->replicas) ||
                   (means->bytes > LEAST_MEAN_BYTES &&
                    strays((double)census->residents[i].bytes, means->bytes)));
    means->bytes = MAX(means->bytes, LEAST_MEAN_BYTES);
    return uneven;
}

/* Half of what the sum of squares loses, or 0 if that is too little. */
static double gain_of(const struct resident *from, const struct resident *to, uint64_t bytes,
                      struct means means)
{
    double replica = 1 / means.replicas;
    double size = (double)bytes / means.bytes;
    double cost = replica * replica + size * size;
    double gain = replica * ((double)from->replicas - (double)to->replicas) / means.replicas +
                  size * ((double)from->bytes - (double)to->bytes) / means.bytes - cost;
    return gain > cost * LEAST_GAIN ? gain : 0;
}

struct candidate *balance_replicas(const struct census *census, size_t zone,
                                   struct candidate *candidates, size_t count, struct resident **to)
{
    struct means means;
    if (!measure_zone(census, zone, &means))
        return NULL;
    struct candidate *best = NULL;
    double best_gain = 0;
    for (struct candidate *candidate = candidates; candidate < candidates + count; candidate++) {
        const Pb__PartitionRecord *record = candidate->record;
        if (!record || record->pinned || !census_can_move(census, record))
            continue;
        const struct resident *from = census_member_in(census, record->members, zone);
        for (size_t i = 0; serves(from, zone) && i < census->count; i++) {
            struct resident *target = &census->residents[i];
            double gain = serves(target, zone) ? gain_of(from, target, candidate->bytes, means) : 0;
            if (gain > best_gain) {
                best_gain = gain;
                best = candidate;
                *to = target;
            }
        }
    }
    return best;
}

struct candidate *balance_leaders(const struct census *census, struct candidate *candidates,
                                  size_t count, struct resident **to)
{
    struct candidate *best = NULL;
    uint64_t best_gap = 0;
    for (struct candidate *candidate = candidates; candidate < candidates + count; candidate++) {
        const Pb__PartitionRecord *record = candidate->record;
        if (!record || record->pinned || record->id == CATALOG_PARTITION)
            continue;
        const struct resident *from = census_find(census, record->leader);
        struct resident *target = census_pick_leader(census, record->members, record->leader);
        if (!from || !target || target->standing != STANDING_SERVING ||
            from->leaders < target->leaders + 2)
            continue;
        /* The idlest goes, which leaves the busy halves of a split apart. */
        uint64_t gap = from->leaders - target->leaders;
        if (!best || gap > best_gap || (gap == best_gap && candidate->units < best->units)) {
            best = candidate;
            best_gap = gap;
            *to = target;
        }
    }
    return best;
}
