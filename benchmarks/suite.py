"""The asv suite: natim's time and peak memory in every case."""

from benchmarks.harness import all_cases, make_input, peak_bytes


class Jobs:
    params = ([case.name for case in all_cases()],)
    param_names = ("case",)
    timeout = 600

    def setup(self, name):
        case = next(case for case in all_cases() if case.name == name)
        self.run = case.prepare(make_input(case.spec)).run

    def time_call(self, name):
        self.run()

    def track_peak_memory(self, name):
        return peak_bytes(self.run)

    track_peak_memory.unit = "bytes"


def timeraw_import():
    return "import natim", "import numpy, scipy.fft"
