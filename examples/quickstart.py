"""Which of Barnett and MacKay's six models explains a photograph best?"""

import skimage.data

import natim

photograph = skimage.data.camera()
print(f"natim {natim.__version__}, {natim.instruction_set()} kernels\n")
print(natim.compare(photograph))
