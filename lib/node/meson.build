node_uses = [api, router, stream]
node = declare_dependency(
  link_with: static_library(
    'node',
    files('config.c', 'damage.c', 'identity.c', 'node.c', 'space.c'),
    dependencies: [node_uses, inih],
  ),
  dependencies: node_uses,
)
