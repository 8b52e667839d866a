partition_uses = [consensus, expr, threads]
partition = declare_dependency(
  link_with: static_library(
    'partition',
    files('slot.c', 'transact.c', 'effects.c', 'feeds.c', 'read_changes.c', 'row_run.c', 'contents.c', 'misses.c', 'stash.c', 'write_back.c', 'spaces.c', 'write_index.c',
          'write_item.c', 'archives.c', 'filling.c', 'harvest.c', 'checksum.c',
          'command.c', 'evaluate.c', 'fate.c', 'heat.c', 'load.c', 'middle.c', 'page.c', 'read.c',
          'reconfigure.c', 'removal.c', 'replicas.c', 'reservations.c',
          'snapshot_receive.c', 'snapshot_send.c', 'split.c', 'state.c', 'storage.c', 'tally.c',
          'links.c', 'visit.c', 'walk.c', 'write.c', 'write_region.c'),
    dependencies: [partition_uses, xxhash],
  ),
  dependencies: partition_uses,
)
