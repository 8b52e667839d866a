project(
  'stator', 'c',
  version: '0.1.0',
  meson_version: '>= 1.0',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-DSTATOR_VERSION="@0@"'.format(meson.project_version()),
                      language: 'c')

threads = dependency('threads')
crypto = dependency('libcrypto')
deflate = dependency('libdeflate')
inih = dependency('inih')
isal = dependency('libisal')
libuv = dependency('libuv')
protobuf_c = dependency('libprotobuf-c')
xxhash = dependency('libxxhash')

# Statically, since the shared library pays a call for each use of its many thread-local counters.
rocksdb_uses = [cc.find_library('rocksdb', static: true)]
foreach name : ['bz2', 'lz4', 'm', 'snappy', 'z', 'zstd']
  rocksdb_uses += cc.find_library(name)
endforeach
rocksdb = declare_dependency(dependencies: rocksdb_uses, link_args: '-l:libstdc++.so.6')

# The libraries that scripts/setup unpacks from Debian 13's packages.
unpacked = 'build/deps'
if not import('fs').is_dir(unpacked)
  error('@0@ is missing: run scripts/setup'.format(unpacked))
endif
foreach name : ['llhttp', 'mpdec']
  set_variable(name, declare_dependency(
    include_directories: include_directories(unpacked / 'include', is_system: true),
    dependencies: [
      cc.find_library(name, dirs: meson.project_source_root() / unpacked / 'lib', static: true),
      cc.find_library('m'),
    ],
  ))
endforeach

# libraft is compiled here, without its I/O layer, so that its assertions are on.
raft_sources = []
foreach name : [
  'byte', 'client', 'configuration', 'convert', 'election', 'entry', 'err', 'heap', 'membership',
  'message', 'progress', 'raft', 'random', 'recv', 'recv_append_entries',
  'recv_append_entries_result', 'recv_install_snapshot', 'recv_request_vote',
  'recv_request_vote_result', 'recv_timeout_now', 'replication', 'restore', 'state', 'timeout',
  'tracing', 'trail',
]
  raft_sources += unpacked / 'raft/src' / name + '.c'
endforeach
foreach name, library : {
  'raft': [raft_sources, 'raft/include'],
  'yyjson': [unpacked / 'yyjson/src/yyjson.c', 'yyjson/src'],
}
  set_variable(name, declare_dependency(
    link_with: static_library(name, library[0], c_args: '-w', override_options: 'c_std=gnu11'),
    include_directories: include_directories(unpacked / library[1], is_system: true),
  ))
endforeach

subdir('proto')
subdir('lib')
subdir('cmd')
subdir('deploy')
if get_option('tests')
  subdir('tests')
endif
