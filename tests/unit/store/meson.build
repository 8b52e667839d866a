wal_rig = files('wal_model.c', 'wal_rig.c')
unit_tests += {
  'wal': [files('wal_test.c') + wal_rig, [store, sim_world]],
  'wal_random': [files('wal_random_test.c') + wal_rig, [store, sim_world]],
}
