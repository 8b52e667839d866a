foreach name : ['containers', 'error', 'loop', 'memory']
  unit_tests += {name: [files(name + '_test.c'), []]}
endforeach
