# The rig defines the calls of rpc.h, so none of lib/rpc is linked.
consensus_rig = declare_dependency(
  link_with: static_library('consensus_rig', 'rig.c', dependencies: [unit, consensus, sim_world]),
  dependencies: [consensus, sim_world],
)
foreach name : ['engine', 'group', 'reads']
  unit_tests += {name: [files(name + '_test.c'), [consensus_rig]]}
endforeach
