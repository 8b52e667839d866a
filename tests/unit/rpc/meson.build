unit_tests += {'directory': [files('directory_test.c'), [rpc]]}
unit_tests += {'handshake': [files('handshake_test.c'), [rpc, sim_world]]}
