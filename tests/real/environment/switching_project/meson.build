project('switching', 'c', 'cpp', 'cuda')
executable('program', 'main.c', 'device.cu', dependencies: dependency('cuda', modules: ['cudart']))
