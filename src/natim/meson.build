directives = 'boundscheck=False,wraparound=False,cdivision=True'
modules = {
  '_kernels/core': [],
  'cython_api': kernels['d4'] + kernels['radial'] + kernels['spline'] + kernels['newton'],
}
foreach family, variants : kernels
  modules += {'_kernels/' + family: variants}
endforeach

sources_only = ['meson.build']
foreach path, variants : modules
  py.extension_module(
    fs.name(path), path + '.pyx',
    cython_args: ['-X', directives, '-I', meson.project_source_root() / 'src'],
    include_directories: headers,
    link_with: variants,
    dependencies: libm,
    subdir: fs.parent('natim' / path),
    install: true,
  )
  # cython_api.pxd alone is public.
  sources_only += [path + '.pyx', '_kernels' / fs.name(path) + '.pxd']
endforeach

install_subdir(
  '.',
  install_dir: py.get_install_dir() / 'natim',
  install_tag: 'python-runtime',
  strip_directory: true,
  exclude_files: sources_only,
)
