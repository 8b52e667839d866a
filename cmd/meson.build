executable('statord', 'statord/main.c', dependencies: [node, host, kv_rocksdb], install: true)

executable(
  'stator',
  files('stator/columns.c', 'stator/command.c', 'stator/dev.c', 'stator/endpoint.c',
        'stator/json.c', 'stator/local_launch.c', 'stator/local_layout.c', 'stator/main.c',
        'stator/status.c'),
  files('stator/describe.c', 'stator/node_orders.c', 'stator/order.c', 'stator/partition_orders.c'),
  files('stator/check_indexes.c', 'stator/compare.c', 'stator/feeds.c', 'stator/index_rows.c',
        'stator/tail.c', 'stator/trigger.c'),
  dependencies: [host, http, node, xxhash, yyjson],
  install: true,
)
