expr_fixture = [files('request.c'), item_fixture]
foreach name : ['compile', 'key_condition', 'run']
  unit_tests += {'expr_' + name: [[files(name + '_test.c'), expr_fixture], [expr]]}
endforeach
evaluate_sources = files('../../../lib/partition/evaluate.c', '../../../lib/partition/page.c')
unit_tests += {'evaluate': [[files('evaluate_test.c'), evaluate_sources, expr_fixture], [expr]]}
executable('encoding_bench', files('encoding_bench.c'), evaluate_sources, expr_fixture,
           include_directories: '..', dependencies: [unit, expr], build_by_default: false)
