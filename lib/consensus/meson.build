consensus_uses = [rpc, store]
consensus = declare_dependency(
  link_with: static_library(
    'consensus',
    files('consensus.c', 'election.c', 'engine.c', 'group.c', 'reads.c', 'replication.c'),
    dependencies: [consensus_uses, raft],
  ),
  dependencies: consensus_uses,
)
