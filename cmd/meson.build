if is_variable('node') and is_variable('kv_rocksdb')
  executable('statord', 'statord/main.c', dependencies: [node, host, kv_rocksdb], install: true)
endif

executable(
  'stator',
  files('stator/columns.c', 'stator/command.c', 'stator/dev.c', 'stator/endpoint.c',
        'stator/json.c', 'stator/local_launch.c', 'stator/local_layout.c', 'stator/main.c',
        'stator/status.c', '../lib/node/config.c'),
  dependencies: [host, http, inih, yyjson],
  install: true,
)
