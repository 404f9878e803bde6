import importlib
import subprocess
import sys

import pytest

import natim


@pytest.mark.parametrize("part", [part for part in natim._PARTS if part != "_kernels.core"])
def test_type_checkers_see_the_names_that_python_does(part):
    listed = importlib.import_module(f"natim.{part}").__all__
    assert sorted(natim._PARTS[part].split()) == sorted(listed)


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="slope"):
        natim.slope  # noqa: B018


def test_every_public_name_needs_only_numpy_and_scipy():
    script = (
        "import sys, numpy, scipy.fft; before = set(sys.modules); from natim import *; "
        "print(*{name.split('.')[0] for name in set(sys.modules) - before})"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    ours = {name for name in loaded if name not in sys.stdlib_module_names and name[0] != "_"}
    assert ours - {"numpy", "scipy"} == {"natim"}
