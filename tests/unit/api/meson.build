foreach name : ['batch', 'driver', 'single', 'table']
  unit_tests += {'api_' + name: [files(name + '_test.c', 'fake.c'), [api]]}
endforeach
