base = declare_dependency(
  link_with: static_library(
    'base',
    files('arena.c', 'base.c', 'buffer.c', 'error.c', 'flow.c', 'loop.c', 'map.c', 'memory.c',
          'message.c'),
    include_directories: headers,
    dependencies: protobuf_c,
  ),
  include_directories: headers,
  dependencies: protobuf_c,
)
