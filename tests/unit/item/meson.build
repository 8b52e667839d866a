item_fixture = files('fixture.c')
foreach name : ['index', 'item', 'key', 'number']
  unit_tests += {name: [[files(name + '_test.c'), item_fixture], [item]]}
endforeach
