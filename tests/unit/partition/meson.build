unit_tests += {
  'contents': [files('contents_test.c'), [partition, sim_world]],
  'effects': [[files('effects_test.c'), item_fixture], [partition]],
  'heat': [files('heat_test.c'), [partition]],
  'misses': [files('misses_test.c'), [partition, real_stage]],
  'state': [files('state_test.c'), [partition, sim_world]],
}
