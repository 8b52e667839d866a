unit_tests += {'config': [files('config_test.c'), [host, node]]}
