stream_uses = [http, router]
stream = declare_dependency(
  link_with: static_library(
    'stream',
    files('backfill.c', 'expirer.c', 'index.c', 'label.c', 'pump.c', 'readers.c', 'receipts.c',
          'record.c', 'resolver.c', 'retention.c', 'trigger.c', 'trigger_answer.c'),
    dependencies: stream_uses,
  ),
  dependencies: stream_uses,
)
