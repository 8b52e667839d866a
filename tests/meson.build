unit = declare_dependency(
  dependencies: [dependency('cmocka'), base],
  include_directories: include_directories('.'),
)

subdir('sim/world')
subdir('unit')
subdir('sim')
subdir('fuzz')
