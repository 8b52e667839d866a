#include "stream/trigger_answer.h"

#include "base/memory.h"
#include "http/text.h"
#include "item/json.h"
#include "stream/record.h"

#include <stdlib.h>

/* With status 200, this is how the Lambda runtime emulator says that it has ended a function. */
#define EMULATOR_TIMEOUT "Task timed out after "

static void *take(void *unused, size_t size)
{
    (void)unused;
    return memory_resize(NULL, size);
}

static void *resize(void *unused, void *block, size_t old_size, size_t size)
{
    (void)unused, (void)old_size;
    return memory_resize(block, size);
}

static void release(void *unused, void *block)
{
    (void)unused;
    memory_free(block);
}

static struct judgement failed(const char *reason)
{
    return (struct judgement){0, reason};
}

static int by_position(const void *a, const void *b)
{
    const Pb__Position *first = a;
    const Pb__Position *second = b;
    if (first->index != second->index)
        return first->index < second->index ? -1 : 1;
    return (first->offset > second->offset) - (first->offset < second->offset);
}

/* NULL unless `sequence` names a record of the batch. */
static const Pb__Position *record_named(struct bytes sequence, const Pb__Position *batch,
                                        size_t count)
{
    Pb__Position named;
    if (!sequence_parse(sequence, &named))
        return NULL;
    const Pb__Position *found = bsearch(&named, batch, count, sizeof named, by_position);
    return found && found->shard_ms == named.shard_ms ? found : NULL;
}

/* Empty for a value that is no string. */
static struct bytes text_of(yyjson_val *object, const char *name)
{
    yyjson_val *value = yyjson_obj_get(object, name);
    return yyjson_is_str(value) ? json_bytes(value) : NO_BYTES;
}

static struct judgement judge_failures(struct arena *arena, yyjson_val *failures,
                                       const Pb__Position *batch, size_t count)
{
    if (failures && !yyjson_is_null(failures) && !yyjson_is_arr(failures))
        return failed("the answer's batchItemFailures is not a list");
    size_t lowest = count;
    yyjson_arr_iter each = yyjson_arr_iter_with(failures);
    for (yyjson_val *failure; (failure = yyjson_arr_iter_next(&each));) {
        const Pb__Position *record = record_named(text_of(failure, "itemIdentifier"), batch, count);
        if (!record)
            return failed("an itemIdentifier in the answer is no sequence number of the batch");
        lowest = MIN(lowest, (size_t)(record - batch));
    }
    if (lowest == count)
        return (struct judgement){count, NULL};
    SCOPED_BUFFER(sequence);
    sequence_write(&sequence, &batch[lowest]);
    return (struct judgement){lowest, arena_format(arena, "the function failed on the record %.*s",
                                                   BYTES_FORMAT(buffer_bytes(&sequence)))};
}

static struct judgement judge_body(struct arena *arena, const struct http_call *call,
                                   yyjson_val *body, const Pb__Position *batch, size_t count)
{
    struct bytes text = text_trim(call->answer);
    const struct http_request head = {.headers = call->headers, .header_count = call->header_count};
    struct bytes message = text_of(body, "errorMessage");
    if (!message.size)
        message = text_of(body, "errorType");
    if (bytes_start_with(text, BYTES(EMULATOR_TIMEOUT)))
        message = text;
    if (!message.size)
        message = http_header(&head, "x-amz-function-error");
    if (message.size)
        return failed(
            arena_format(arena, "the function failed: %.*s", BYTES_FORMAT(text_quotable(message))));
    /* Other text, such as a web server's "OK", says no more than the status does. */
    if (!body && bytes_start_with(text, BYTES("{")))
        return failed("the answer is not valid JSON");
    return judge_failures(arena, yyjson_obj_get(body, "batchItemFailures"), batch, count);
}

struct judgement trigger_judge(struct arena *arena, const struct http_call *call,
                               const Pb__Position *batch, size_t count)
{
    static const yyjson_alc allocator = {take, resize, release, NULL};
    if (call->outcome != HTTP_ANSWERED)
        return failed(arena_format(arena, "no answer from the target: %s", call->failure));
    if (call->status / 100 != 2)
        return failed(arena_format(arena, "the target answered with status %u", call->status));
    yyjson_doc *document =
        yyjson_read_opts((char *)call->answer.data, call->answer.size, 0, &allocator, NULL);
    struct judgement judgement =
        judge_body(arena, call, yyjson_doc_get_root(document), batch, count);
    yyjson_doc_free(document);
    return judgement;
}
