unit_tests += {
  'http_client': [files('client_test.c', 'echo.c'), [http, sim_world]],
  'http_descriptors': [files('descriptors_test.c'), [http, real_stage]],
  'http_reader': [files('reader_test.c'), [http]],
  'http_server': [files('server_test.c', 'echo.c'), [http, sim_world]],
  'http_signature': [files('signature_test.c'), [http]],
}
