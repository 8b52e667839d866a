unit_tests += {
  'heat': [files('heat_test.c'), [partition]],
  'state': [files('state_test.c'), [partition, sim_world]],
}
