project('natim-downstream', 'c', 'cython')

import('python').find_installation(pure: false).extension_module(
  'downstream', 'downstream.pyx', install: true,
)
