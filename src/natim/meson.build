directives = 'boundscheck=False,wraparound=False,cdivision=True'
modules = ['cython_api']
foreach name : [
  'core', 'fourier', 'd4', 'spline', 'radial', 'powerlaw',
  'spectra', 'models', 'predictive', 'stimuli', 'restoration', 'holes', 'noise', 'colour',
]
  modules += '_kernels' / name
endforeach

origin = host_machine.system() == 'darwin' ? '@loader_path' : '$ORIGIN'
sources_only = ['meson.build']
foreach path : modules
  py.extension_module(
    fs.name(path), path + '.pyx',
    cython_args: ['-X', directives, '-I', meson.project_source_root() / 'src'],
    include_directories: headers,
    link_with: libnatim,
    dependencies: libm,
    link_args: windows ? ['-static-libgcc'] : [],
    # The wrappers hold no loops over pixels, and -O3 doubles the time to build them.
    override_options: ['optimization=1'],
    install_rpath: path.contains('/') ? origin / '..' : origin,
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
  exclude_directories: ['_cython_api'],
)
