/* Keeps replicas, incoming snapshots and unfinished removals from ever sharing a key. */
#include "partition/storage.h"

#include "base/memory.h"

struct reservation {
    struct range range;
    uint8_t bounds[];
};

static struct reservation *reservation_create(struct range range)
{
    struct reservation *created = memory_new(sizeof *created + range.start.size + range.end.size);
    created->range.start = bytes_of(created->bounds, range.start.size);
    created->range.end = bytes_of(created->bounds + range.start.size, range.end.size);
    bytes_copy_to(created->bounds, range.start);
    bytes_copy_to(created->bounds + range.start.size, range.end);
    return created;
}

/* The place of the first reservation that ends after `key`. */
static size_t place_of(const struct storage *storage, struct bytes key)
{
    size_t low = 0;
    for (size_t high = storage->reservation_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (bytes_compare(storage->reservations[middle]->range.end, key) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void insert(struct storage *storage, size_t place, struct range range)
{
    size_t count = storage->reservation_count++;
    size_t slot = sizeof(struct reservation *);
    storage->reservations = memory_resize(storage->reservations, (count + 1) * slot);
    memmove(storage->reservations + place + 1, storage->reservations + place,
            (count - place) * slot);
    storage->reservations[place] = reservation_create(range);
}

bool storage_reserve(struct storage *storage, struct range range)
{
    pthread_mutex_lock(&storage->lock);
    size_t place = place_of(storage, range.start);
    bool vacant = place == storage->reservation_count ||
                  bytes_compare(range.end, storage->reservations[place]->range.start) <= 0;
    if (vacant)
        insert(storage, place, range);
    pthread_mutex_unlock(&storage->lock);
    return vacant;
}

void storage_divide(struct storage *storage, struct bytes key)
{
    pthread_mutex_lock(&storage->lock);
    size_t place = place_of(storage, key);
    INVARIANT(place < storage->reservation_count);
    struct reservation *whole = storage->reservations[place];
    INVARIANT(bytes_compare(whole->range.start, key) < 0);
    storage->reservations[place] = reservation_create((struct range){whole->range.start, key});
    insert(storage, place + 1, (struct range){key, whole->range.end});
    memory_free(whole);
    pthread_mutex_unlock(&storage->lock);
}

void storage_release(struct storage *storage, struct range range)
{
    pthread_mutex_lock(&storage->lock);
    size_t place = place_of(storage, range.start);
    INVARIANT(place < storage->reservation_count);
    struct reservation *released = storage->reservations[place];
    INVARIANT(range_covers(range, released->range) && range_covers(released->range, range));
    memory_free(released);
    memmove(storage->reservations + place, storage->reservations + place + 1,
            (--storage->reservation_count - place) * sizeof(struct reservation *));
    pthread_mutex_unlock(&storage->lock);
}
