chaos_uses = [base, http, yyjson]
chaos = declare_dependency(
  link_with: static_library(
    'chaos',
    files('history.c', 'registers.c', 'story_audit.c', 'story_changes.c',
          'story_registers.c', 'story_set.c', 'story_table.c',
          'workload.c'),
    dependencies: chaos_uses,
  ),
  dependencies: chaos_uses,
)
