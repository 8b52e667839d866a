/* fuzz --target=NAME [--sow=FOLDER] [LIBFUZZER_ARGUMENT...]; with no target, lists them. libFuzzer
 * leaves alone the arguments that start with two dashes. */
#include "fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

static const struct target *chosen;

static const char *option(char **arguments, const char *prefix)
{
    for (; *arguments; arguments++)
        if (strncmp(*arguments, prefix, strlen(prefix)) == 0)
            return *arguments + strlen(prefix);
    return NULL;
}

static void write_seeds(const char *folder)
{
    struct seeds seeds = {0};
    chosen->sow(&seeds);
    for (size_t i = 0; i < seeds.count; i++) {
        struct bytes input = seeds.all[i].input;
        FILE *file = fopen(arena_format(&seeds.arena, "%s/seed-%zu", folder, i), "wb");
        bool written =
            file && fwrite(input.data, 1, input.size, file) == input.size && fclose(file) == 0;
        INVARIANT(written);
    }
    arena_free(&seeds.arena);
}

int LLVMFuzzerInitialize(const int *count, char ***arguments)
{
    (void)count;
    const char *name = option(*arguments, "--target=");
    for (const struct target *const *target = targets; *target; target++) {
        if (!name)
            (void)puts((*target)->name);
        else if (strcmp((*target)->name, name) == 0)
            chosen = *target;
    }
    if (name && !chosen)
        (void)fprintf(stderr, "There is no target '%s'\n", name);
    if (!chosen)
        exit(name ? 2 : 0);
    const char *folder = option(*arguments, "--sow=");
    if (folder)
        write_seeds(folder);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCOPED_ARENA(arena);
    chosen->run(&arena, bytes_of(data, size));
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    struct random random = {seed};
    SCOPED_BUFFER(output);
    if (chosen->mutate && !random_one_in(&random, 4))
        chosen->mutate(&random, bytes_of(data, size), &output);
    if (!output.size || output.size > room)
        return LLVMFuzzerMutate(data, size, room);
    bytes_copy_to(data, buffer_bytes(&output));
    return output.size;
}
