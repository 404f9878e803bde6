project(
  'natim', 'c', 'cython',
  meson_version: '>=1.3',
  default_options: ['c_std=c11', 'buildtype=release'],
)

py = import('python').find_installation(pure: false)
cc = meson.get_compiler('c')
fs = import('fs')
libm = cc.find_library('m', required: false)
headers = include_directories('csrc')

# Each family is csrc/NAME.c, csrc/NAME.h and src/natim/_kernels/NAME.pyx.
families = [
  'colour', 'd4', 'pack', 'spline', 'moments',
  'pixels', 'fold', 'newton', 'predictive',
  'radial', 'taper', 'fill', 'correlation',
  'gain', 'phase', 'display', 'ratio',
  'shrink', 'wiener',
]

instruction_sets = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  instruction_sets += {'avx2': ['-mavx2', '-mfma']}
  add_project_arguments('-DNATIM_HAVE_AVX2', language: 'c')
endif

# Under -std=c11 gcc fuses no multiply-add unless told to, and errno keeps sqrt scalar.
kernel_args = ['-Wall', '-Wextra', '-ffp-contract=fast', '-fno-math-errno', '-fno-trapping-math']

subdir('csrc')
subdir('src/natim')
