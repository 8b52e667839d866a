/* What the operations on one table's definition share. Their state is a struct named_table. */
#pragma once

#include "api/request.h"

struct named_table {
    const char *name;
    struct table_reply reply; /* of the latest call */
};

/* Starts a call on the table in TableName. */
int named_table_call(struct request *request,
                     void (*call)(const struct caller *, const char *, struct table_reply *));
extern const struct shape resource_arn_shape;
#define RESOURCE_MEMBER MEMBER("ResourceArn", &resource_arn_shape, MEMBER_REQUIRED)

/* Starts describing the table in ResourceArn. */
int named_table_describe_resource(struct request *request);
/* In the step after a call: gives the table, or fails in words that name it. */
int named_table_check(struct request *request, const Pb__Table **table);
/* The same, but gives a copy to change. Refuses a replica that is being created or deleted. */
int named_table_copy(struct request *request, Pb__Table **table);
/* Starts replacing the definition with a changed copy. */
void named_table_update(struct request *request, const Pb__Table *changed);
/* In the step after an update that in DynamoDB collides with no other. Returns true, having put the
 * flow to sleep, if it did collide and should start again. */
bool named_table_waits_to_retry(struct request *request);
/* The last step of an operation that answers with the table's description, as `member`. */
int named_table_answer(struct request *request, const char *member);
/* The same, for one that has changed the table. */
int named_table_answer_change(struct flow *flow);
