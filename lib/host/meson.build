host = declare_dependency(
  link_with: static_library(
    'host',
    files('dial.c', 'directory.c', 'file.c', 'listener.c', 'log.c', 'lookup.c', 'pool.c',
          'process.c', 'stream.c', 'worker.c'),
    dependencies: [base, libuv, threads],
  ),
  dependencies: [base, libuv, threads],
)
