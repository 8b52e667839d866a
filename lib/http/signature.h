/* AWS Signature Version 4. */
#pragma once

#include "http/server.h"

struct credentials {
    const char *access_key;
    const char *secret_key;
    const char *region;
};

/* Checks requests against one access key, and caches each day's signing key. For one thread. The
 * credentials must outlive it. */
struct verifier;

struct verifier *verifier_create(const struct credentials *credentials);
void verifier_destroy(struct verifier *verifier);
/* Fails with the type and words that DynamoDB uses. */
int verifier_check(struct verifier *verifier, const struct http_request *request, uint64_t wall_ms,
                   struct error *error);
