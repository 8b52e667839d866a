unit_tests += {'config': [files('config_test.c', '../../../lib/node/config.c'), [host, inih]]}
