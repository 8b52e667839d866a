#include "api/answer.h"

#include "api/output.h"
#include "http/encoding.h"

#include <isa-l/crc.h>

#define JSON_TYPE "application/x-amz-json-1.0"
#define DYNAMODB "com.amazonaws.dynamodb.v20120810#"
#define SERVICE "com.amazon.coral.service#"
#define HEADER(name, value) ((struct http_header){BYTES(name), value})

enum {
    REQUEST_ID_SIZE = 32,
    CHECKSUM_DIGITS = 10,
    HEADERS_MAX = 7,
};

/* 503 tells a client that nothing was changed; 500 promises nothing. */
static const struct {
    unsigned status;
    const char *type;
} errors[] = {
    [ERROR_INTERNAL] = {500, DYNAMODB "InternalServerError"},
    [ERROR_UNAVAILABLE] = {503, SERVICE "ServiceUnavailableException"},
    [ERROR_THROTTLED] = {400, "com.amazon.coral.availability#ThrottlingException"},
    [ERROR_VALIDATION] = {400, "com.amazon.coral.validate#ValidationException"},
    [ERROR_SERIALIZATION] = {400, SERVICE "SerializationException"},
    [ERROR_CONDITION_FAILED] = {400, DYNAMODB "ConditionalCheckFailedException"},
    [ERROR_RESOURCE_NOT_FOUND] = {400, DYNAMODB "ResourceNotFoundException"},
    [ERROR_RESOURCE_IN_USE] = {400, DYNAMODB "ResourceInUseException"},
    [ERROR_LIMIT_EXCEEDED] = {400, DYNAMODB "LimitExceededException"},
    [ERROR_UNKNOWN_OPERATION] = {400, SERVICE "UnknownOperationException"},
    [ERROR_REQUEST_TOO_LARGE] = {413, SERVICE "RequestEntityTooLargeException"},
    [ERROR_MISSING_AUTHENTICATION] = {400, SERVICE "MissingAuthenticationTokenException"},
    [ERROR_INCOMPLETE_SIGNATURE] = {400, SERVICE "IncompleteSignatureException"},
    [ERROR_INVALID_SIGNATURE] = {400, SERVICE "InvalidSignatureException"},
    [ERROR_UNRECOGNIZED_CLIENT] = {400, SERVICE "UnrecognizedClientException"},
    [ERROR_ACCESS_DENIED] = {400, SERVICE "AccessDeniedException"},
    [ERROR_DAMAGED] = {500, DYNAMODB "InternalServerError"},
    [ERROR_DISK_FULL] = {500, DYNAMODB "InternalServerError"},
    [ERROR_COLLECTION_TOO_LARGE] = {400, DYNAMODB "ItemCollectionSizeLimitExceededException"},
    [ERROR_EXPIRED_ITERATOR] = {400, DYNAMODB "ExpiredIteratorException"},
    [ERROR_TRIMMED] = {400, DYNAMODB "TrimmedDataAccessException"},
    [ERROR_TRANSACTION_CONFLICT] = {400, DYNAMODB "TransactionConflictException"},
    [ERROR_TRANSACTION_CANCELLED] = {400, DYNAMODB "TransactionCanceledException"},
    [ERROR_TRANSACTION_IN_PROGRESS] = {400, DYNAMODB "TransactionInProgressException"},
    [ERROR_TOKEN_MISMATCH] = {400, DYNAMODB "IdempotentParameterMismatchException"},
    [ERROR_DUPLICATE_ITEM] = {400, DYNAMODB "DuplicateItemException"},
    [ERROR_TABLE_NOT_FOUND] = {400, DYNAMODB "TableNotFoundException"},
    [ERROR_POLICY_NOT_FOUND] = {400, DYNAMODB "PolicyNotFoundException"},
    [ERROR_SITE_EXISTS] = {400, DYNAMODB "ReplicaAlreadyExistsException"},
    [ERROR_SITE_NOT_FOUND] = {400, DYNAMODB "ReplicaNotFoundException"},
    [ERROR_GLOBAL_TABLE_EXISTS] = {400, DYNAMODB "GlobalTableAlreadyExistsException"},
    [ERROR_GLOBAL_TABLE_NOT_FOUND] = {400, DYNAMODB "GlobalTableNotFoundException"},
    [ERROR_TABLE_EXISTS] = {400, DYNAMODB "TableAlreadyExistsException"},
    [ERROR_TABLE_IN_USE] = {400, DYNAMODB "TableInUseException"},
    [ERROR_BACKUP_NOT_FOUND] = {400, DYNAMODB "BackupNotFoundException"},
    [ERROR_BACKUP_IN_USE] = {400, DYNAMODB "BackupInUseException"},
    [ERROR_BACKUPS_UNAVAILABLE] = {400, DYNAMODB "ContinuousBackupsUnavailableException"},
    [ERROR_RECOVERY_UNAVAILABLE] = {400, DYNAMODB "PointInTimeRecoveryUnavailableException"},
    [ERROR_INVALID_RESTORE_TIME] = {400, DYNAMODB "InvalidRestoreTimeException"},
    [ERROR_THROUGHPUT_EXCEEDED] = {400, DYNAMODB "ProvisionedThroughputExceededException"},
    [ERROR_OBJECT_NOT_FOUND] = {400, "ObjectNotFoundException"},
    [ERROR_EXPORT_NOT_FOUND] = {400, DYNAMODB "ExportNotFoundException"},
    [ERROR_EXPORT_CONFLICT] = {400, DYNAMODB "ExportConflictException"},
    [ERROR_INVALID_EXPORT_TIME] = {400, DYNAMODB "InvalidExportTimeException"},
    [ERROR_IMPORT_NOT_FOUND] = {400, DYNAMODB "ImportNotFoundException"},
    [ERROR_IMPORT_CONFLICT] = {400, DYNAMODB "ImportConflictException"},
};

_Static_assert(COUNT_OF(errors) == ERROR_TYPE_COUNT, "every error type needs a row");

static struct bytes make_request_id(struct random *random, uint8_t id[static REQUEST_ID_SIZE])
{
    uint64_t bits = 0;
    for (size_t i = 0; i < REQUEST_ID_SIZE; i++, bits >>= 4) {
        if (i % 16 == 0)
            bits = random_next(random);
        id[i] = (uint8_t)"0123456789ABCDEF"[bits & 15];
    }
    return bytes_of(id, REQUEST_ID_SIZE);
}

static struct bytes make_checksum(struct bytes body, uint8_t digits[static CHECKSUM_DIGITS])
{
    /* Four times as fast as Debian 12's libdeflate. */
    uint32_t checksum = crc32_gzip_refl(0, body.data, body.size);
    size_t first = CHECKSUM_DIGITS;
    do {
        digits[--first] = (uint8_t)('0' + checksum % 10);
        checksum /= 10;
    } while (checksum);
    return bytes_of(digits + first, CHECKSUM_DIGITS - first);
}

static void respond(struct http_request *http, struct bytes origin, unsigned status,
                    struct bytes type, struct bytes body)
{
    uint8_t id[REQUEST_ID_SIZE], digits[CHECKSUM_DIGITS];
    struct http_header headers[HEADERS_MAX];
    size_t count = 0;
    /* As in DynamoDB, the checksum is of the bytes that are sent. */
    if (http_gzip_answer(http, &body))
        headers[count++] = HEADER("content-encoding", BYTES("gzip"));
    headers[count++] = HEADER("content-type", type);
    headers[count++] = HEADER("x-amzn-requestid", make_request_id(&http->loop->random, id));
    headers[count++] = HEADER("x-amz-crc32", make_checksum(body, digits));
    if (origin.size) {
        headers[count++] = HEADER("access-control-allow-origin", origin);
        headers[count++] =
            HEADER("access-control-expose-headers", BYTES("date, x-amz-crc32, x-amzn-requestid"));
        headers[count++] = HEADER("vary", BYTES("origin"));
    }
    http_respond(http, status, headers, count, body);
}

void answer_success(struct http_request *http, struct bytes origin, struct bytes json)
{
    respond(http, origin, 200, BYTES(JSON_TYPE), json);
}

void answer_error(struct http_request *http, struct bytes origin, struct buffer *json,
                  const struct error *error, struct bytes members)
{
    INVARIANT(error->type > ERROR_NONE && error->type < ERROR_TYPE_COUNT);
    buffer_set(json, BYTES("{"));
    OUTPUT_STRING(json, "__type", bytes_of_text(errors[error->type].type));
    if (error->message[0])
        OUTPUT_STRING(json, "message", bytes_of_text(error->message));
    if (members.size)
        output_begin(json, members);
    buffer_add_byte(json, '}');
    respond(http, origin, errors[error->type].status, BYTES(JSON_TYPE), buffer_bytes(json));
}

void answer_healthy(struct http_request *http, struct bytes origin)
{
    respond(http, origin, 200, BYTES("text/plain"), BYTES("healthy\n"));
}

void answer_preflight(struct http_request *http, struct bytes origin)
{
    const struct http_header headers[] = {
        HEADER("access-control-allow-origin", origin),
        HEADER("access-control-allow-methods", BYTES("GET, POST")),
        HEADER("access-control-allow-headers", http_header(http, "access-control-request-headers")),
        HEADER("access-control-max-age", BYTES("600")),
    };
    http_respond(http, 200, headers, COUNT_OF(headers), NO_BYTES);
}
