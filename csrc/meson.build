# Each subject's folder adds its sources to these lists. dispatch.h has a macro to match each.
every_variant = [] # float32 and float64, for each instruction set
up_to_avx2 = [] # the same, for kernels that gain nothing from AVX-512
double_only = [] # float64, for each instruction set
once = [] # code without vectors: plans and the public entry points

foreach subject : [
  'common', 'fourier', 'd4', 'spline', 'radial', 'powerlaw',
  'spectra', 'models', 'predictive', 'stimuli', 'restoration', 'holes', 'noise', 'colour',
]
  subdir(subject)
endforeach

# Under -std=c11 gcc fuses no multiply-add unless told to, and errno keeps sqrt scalar.
kernel_args = ['-DNATIM_BUILDING', '-ffp-contract=fast', '-fno-math-errno', '-fno-trapping-math']
c_args = kernel_args + ['-Wall', '-Wextra']

variants = []
foreach isa, isa_args : instruction_sets
  foreach bits : ['32', '64']
    sources = every_variant + (isa == 'avx512' ? [] : up_to_avx2) + (bits == '64' ? double_only : [])
    variant_args = isa_args + [f'-DNATIM_BITS=@bits@', f'-DNATIM_SUFFIX=f@bits@_@isa@']
    if sources.length() > 0
      variants += static_library(
        f'f@bits@_@isa@', sources,
        c_args: c_args + variant_args,
        cpp_args: kernel_args + variant_args + ['-O2'], # pocketfft gains nothing from -O3
        include_directories: headers,
        gnu_symbol_visibility: 'hidden',
        pic: true,
        # From C++17 on, pocketfft allocates in a way that line_fft.cpp cannot redirect.
        override_options: ['cpp_std=c++14'],
      )
    endif
  endforeach
endforeach

# All of natim's C. The extension modules beside it call it, as do other projects.
libnatim = shared_library(
  'natim', once,
  c_args: c_args,
  include_directories: headers,
  link_whole: variants,
  dependencies: [libm, windows ? [] : dependency('threads')],
  link_args: windows ? ['-static'] : [], # users have none of MinGW's runtime libraries
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: py.get_install_dir() / 'natim',
  install_tag: 'python-runtime',
)

install_subdir('include', install_dir: py.get_install_dir() / 'natim', install_tag: 'python-runtime')
