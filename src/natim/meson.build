package = py.get_install_dir() / 'natim'

sources_only = ['meson.build']
foreach name : ['core'] + families
  py.extension_module(
    name, '_kernels' / name + '.pyx',
    cython_args: ['-X', 'boundscheck=False,wraparound=False,cdivision=True', '-I', meson.project_source_root() / 'src'],
    include_directories: headers,
    link_with: kernels.get(name, []),
    dependencies: libm,
    subdir: 'natim/_kernels',
    install: true,
  )
  sources_only += ['_kernels' / name + '.pyx', '_kernels' / name + '.pxd']
endforeach

install_subdir(
  '.',
  install_dir: package,
  install_tag: 'python-runtime',
  strip_directory: true,
  exclude_files: sources_only,
)
