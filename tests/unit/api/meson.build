foreach name : ['batch', 'driver', 'index', 'single', 'table', 'transaction']
  unit_tests += {'api_' + name: [files(name + '_test.c', 'fake.c'), [api]]}
endforeach
