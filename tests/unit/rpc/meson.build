unit_tests += {'directory': [files('directory_test.c'), [rpc]]}
