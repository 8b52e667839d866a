foreach name : ['names', 'record', 'trigger']
  unit_tests += {'stream_' + name: [[files(name + '_test.c'), item_fixture], [api]]}
endforeach
