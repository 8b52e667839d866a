#include "api/operation.h"

#define DYNAMODB "DynamoDB_20120810."
#define STATOR "Stator."
#define STREAMS "DynamoDBStreams_20120810."

const struct member no_members[] = {{0}};

/* The busiest come first. */
static const struct operation operations[] = {
    {DYNAMODB "GetItem", ACCESS_READ, get_item_steps, get_item_members},
    {DYNAMODB "PutItem", ACCESS_WRITE, put_item_steps, put_item_members},
    {DYNAMODB "UpdateItem", ACCESS_WRITE, update_item_steps, update_item_members},
    {DYNAMODB "Query", ACCESS_READ, query_steps, query_members},
    {DYNAMODB "DeleteItem", ACCESS_WRITE, delete_item_steps, delete_item_members},
    {DYNAMODB "BatchGetItem", ACCESS_READ, batch_get_steps, batch_get_members},
    {DYNAMODB "BatchWriteItem", ACCESS_WRITE, batch_write_steps, batch_write_members},
    {DYNAMODB "TransactWriteItems", ACCESS_WRITE, transact_write_steps, transact_write_members},
    {DYNAMODB "TransactGetItems", ACCESS_READ, transact_get_steps, transact_get_members},
    {DYNAMODB "Scan", ACCESS_READ, scan_steps, scan_members},
    {DYNAMODB "DescribeTable", ACCESS_READ, describe_table_steps, named_table_members},
    {DYNAMODB "ListTables", ACCESS_READ, list_tables_steps, list_tables_members},
    {DYNAMODB "CreateTable", ACCESS_ADMIN, create_table_steps, create_table_members},
    {DYNAMODB "UpdateTable", ACCESS_ADMIN, update_table_steps, update_table_members},
    {DYNAMODB "DescribeTimeToLive", ACCESS_READ, describe_expiry_steps, named_table_members},
    {DYNAMODB "UpdateTimeToLive", ACCESS_ADMIN, update_expiry_steps, update_expiry_members},
    {DYNAMODB "DeleteTable", ACCESS_ADMIN, delete_table_steps, named_table_members},
    {STREAMS "GetRecords", ACCESS_READ, get_records_steps, get_records_members},
    {STREAMS "GetShardIterator", ACCESS_READ, get_shard_iterator_steps, get_shard_iterator_members},
    {STREAMS "DescribeStream", ACCESS_READ, describe_stream_steps, describe_stream_members},
    {STREAMS "ListStreams", ACCESS_READ, list_streams_steps, list_streams_members},
    {STATOR "Ready", ACCESS_READ, ready_steps, no_members},
    {STATOR "Status", ACCESS_ADMIN, status_steps, no_members},
    {STATOR "Check", ACCESS_ADMIN, check_steps, check_members},
    {STATOR "Split", ACCESS_ADMIN, split_steps, partition_members},
    {STATOR "Move", ACCESS_ADMIN, move_steps, move_members},
    {STATOR "Lead", ACCESS_ADMIN, lead_steps, lead_members},
    {STATOR "Unpin", ACCESS_ADMIN, unpin_steps, partition_members},
    {STATOR "SetNodeState", ACCESS_ADMIN, node_state_steps, node_state_members},
    {STATOR "AddTrigger", ACCESS_ADMIN, add_trigger_steps, add_trigger_members},
    {STATOR "ListTriggers", ACCESS_ADMIN, list_triggers_steps, list_triggers_members},
    {STATOR "RemoveTrigger", ACCESS_ADMIN, remove_trigger_steps, remove_trigger_members},
};

/* The rest of DynamoDB's API. */
static const char *const unbuilt[] = {
    DYNAMODB "BatchExecuteStatement",
    DYNAMODB "CreateBackup",
    DYNAMODB "CreateGlobalTable",
    DYNAMODB "DeleteBackup",
    DYNAMODB "DeleteResourcePolicy",
    DYNAMODB "DescribeBackup",
    DYNAMODB "DescribeContinuousBackups",
    DYNAMODB "DescribeContributorInsights",
    DYNAMODB "DescribeEndpoints",
    DYNAMODB "DescribeExport",
    DYNAMODB "DescribeGlobalTable",
    DYNAMODB "DescribeGlobalTableSettings",
    DYNAMODB "DescribeImport",
    DYNAMODB "DescribeKinesisStreamingDestination",
    DYNAMODB "DescribeLimits",
    DYNAMODB "DescribeTableReplicaAutoScaling",
    DYNAMODB "DisableKinesisStreamingDestination",
    DYNAMODB "EnableKinesisStreamingDestination",
    DYNAMODB "ExecuteStatement",
    DYNAMODB "ExecuteTransaction",
    DYNAMODB "ExportTableToPointInTime",
    DYNAMODB "GetResourcePolicy",
    DYNAMODB "ImportTable",
    DYNAMODB "ListBackups",
    DYNAMODB "ListContributorInsights",
    DYNAMODB "ListExports",
    DYNAMODB "ListGlobalTables",
    DYNAMODB "ListImports",
    DYNAMODB "ListTagsOfResource",
    DYNAMODB "PutResourcePolicy",
    DYNAMODB "RestoreTableFromBackup",
    DYNAMODB "RestoreTableToPointInTime",
    DYNAMODB "SearchVectors",
    DYNAMODB "TagResource",
    DYNAMODB "UntagResource",
    DYNAMODB "UpdateContinuousBackups",
    DYNAMODB "UpdateContributorInsights",
    DYNAMODB "UpdateGlobalTable",
    DYNAMODB "UpdateGlobalTableSettings",
    DYNAMODB "UpdateKinesisStreamingDestination",
    DYNAMODB "UpdateTableReplicaAutoScaling",
};

int operation_find(struct bytes target, const struct operation **operation, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(operations); i++) {
        if (bytes_equal(target, bytes_of_text(operations[i].target))) {
            *operation = &operations[i];
            return 0;
        }
    }
    for (size_t i = 0; i < COUNT_OF(unbuilt); i++)
        if (bytes_equal(target, bytes_of_text(unbuilt[i])))
            return error_set(error, ERROR_UNKNOWN_OPERATION, UNBUILT "the operation %s",
                             strchr(unbuilt[i], '.') + 1);
    return error_set(error, ERROR_UNKNOWN_OPERATION,
                     "The X-Amz-Target header is missing, or names no operation");
}
