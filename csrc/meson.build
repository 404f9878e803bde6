# One source per family, compiled once for each float type and instruction set.
kernels = {}
foreach family : families
  variants = []
  foreach isa, isa_args : instruction_sets
    foreach bits : ['32', '64']
      variants += static_library(
        f'@family@_f@bits@_@isa@', family + '.c',
        c_args: kernel_args + isa_args + [f'-DNATIM_BITS=@bits@', f'-DNATIM_SUFFIX=f@bits@_@isa@'],
        gnu_symbol_visibility: 'hidden',
        pic: true,
      )
    endforeach
  endforeach
  kernels += {family: variants}
endforeach
