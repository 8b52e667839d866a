simulation_uses = [node, chaos, sim_world, xxhash]
simulation = declare_dependency(
  link_with: static_library('simulation', files('cluster.c', 'invariants.c', 'run.c'),
                            include_directories: '..', dependencies: simulation_uses),
  include_directories: '..',
  dependencies: simulation_uses,
)

simulate = executable('simulate', 'main.c', dependencies: simulation)
