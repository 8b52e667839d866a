unit_tests += {'registers': [files('registers_test.c'), [chaos]]}
