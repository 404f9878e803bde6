import csv
import re
from pathlib import Path

import numpy as np
import pytest
import skimage.data
from astropy.io import fits
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import natim
from tests.command import COLOUR, GREY, snapshot
from tests.reference.colour import decode
from tests.reference.psychophysics import respond

SMALL = "--size 64 --deltas -0.3 0 --increments 0.1 0.2 0.3"
TRIALS = natim.trial_list([-0.3, 0], [0.1, 0.2, 0.3, 0.4], presentations=20, rng=0)
SAID = respond(TRIALS.increment, lambda x: 7 * x, np.random.default_rng(0))
CLEAN = "observer,delta,increment,response\n" + "".join(
    f"AB,{delta:g},{step:g},{'different' if said else 'same'}\n"
    for delta, step, said in zip(TRIALS.delta, TRIALS.increment, SAID, strict=True)
)


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_stimuli_are_the_library_s_sets_encoded_for_a_screen(run):
    run(f"stimuli photos -o out {SMALL}")
    manifest = read_csv("out/manifest.csv")
    assert len(manifest) == 16 == len(list(Path("out").rglob("*.png")))
    for photo, rows in ((COLOUR, manifest[:8]), (GREY, manifest[8:])):
        light = natim.luminance(photo[16:80, 32:96], gamma="srgb")
        family = natim.stimulus_set(light, deltas=[-0.3, 0], increments=[0.1, 0.2, 0.3], bits=None)
        for row, expected in zip(rows, family.images.reshape(8, 64, 64), strict=True):
            shown = np.asarray(Image.open(Path("out", row["file"])))
            assert np.all(decode(shown - 0.51, "srgb", 255) < 255 * expected)
            assert np.all(decode(shown + 0.51, "srgb", 255) > 255 * expected)
            assert float(row["gain"]) == pytest.approx(255 * family.scale, rel=1e-4)


def test_stimuli_for_a_linear_nine_bit_display(run):
    run("stimuli photos/grey.png -o out --size 32 --shrink 3 --bits 9 --display none --deltas 0")
    light = natim.luminance(GREY[:, 16:112], gamma="srgb").reshape(32, 3, 32, 3).mean((1, 3))
    expected = 511 * natim.stimulus_set(light, deltas=[0], bits=None).references[0]
    assert_allclose(natim.read_image("out/grey/ref0_test0.png") / 65535 * 511, expected, atol=0.51)


def test_one_trial_list_is_for_one_screen(run):
    np.save("photos/map.npy", GREY / 3)
    assert "--display" in run(f"stimuli photos -o out {SMALL}", status=1).err
    assert not Path("out/trials.csv").exists()
    run(f"stimuli photos -o out {SMALL} --display srgb --overwrite")
    assert len({row["source"] for row in read_csv("out/trials.csv")}) == 3


def test_random_phase_follows_the_seed(run):
    for folder, options in (("a", "random"), ("b", "random"), ("c", "natural")):
        run(f"stimuli photos/grey.png -o {folder} {SMALL} --seed 1 --phase {options}")
    a, b, c = (natim.read_image(f"{folder}/grey/ref0_test0.png") for folder in "abc")
    assert_array_equal(a, b)
    assert np.abs(a / 1.0 - c).mean() > 10


def test_from_photographs_to_thresholds(run):
    Image.fromarray(GREY[:40]).save("photos/small.png")
    assert "small.png: the image is 40 × 128" in run(f"stimuli photos -o out {SMALL}", status=1).err
    manifest = {row["file"]: row for row in read_csv("out/manifest.csv")}
    trials = read_csv("out/trials.csv")
    assert len(trials) == 2 * 16 * 2 * 3 * 2
    for trial in trials:
        pair = [manifest[trial[interval]] for interval in ("first", "second")]
        assert all(shown[key] == trial[key] for shown in pair for key in ("source", "delta"))
        assert sorted(float(shown["increment"]) for shown in pair) == [0, float(trial["increment"])]
    steps = np.array([float(trial["increment"]) for trial in trials])
    said = respond(steps, lambda x: 7.5 * x, np.random.default_rng(0))
    header, *lines = Path("out/trials.csv").read_text().splitlines()
    answered = [f"{line},{int(answer)}" for line, answer in zip(lines, said, strict=True)]
    Path("mine.csv").write_text("\n".join([f"{header},response", *answered]))
    assert_allclose(run("thresholds mine.csv").column("threshold", float), 0.2, atol=0.1)


def test_stimuli_never_replace_unasked(run):
    Path("out/grey").mkdir(parents=True)
    Path("out/grey/ref1_test3.png").write_text("mine")
    run(f"stimuli photos -o out {SMALL}", status=1)
    assert [path.read_text() for path in Path("out/grey").iterdir()] == ["mine"]
    before = snapshot()
    assert "manifest.csv exists" in run(f"stimuli photos -o out {SMALL}", status=2).err
    assert "even" in run("stimuli photos -o new --presentations 3", status=2).err
    assert snapshot() == before


def test_experiment(run):
    line = "experiment photos --size 32 --deltas 0 0.3 --observers First-Order,second_moment"
    rows = [row for row in run(line).rows if row["phase"] == "natural"]
    light = [natim.luminance(photo[32:64, 48:80], gamma="srgb") for photo in (COLOUR, GREY)]
    observers = ["first_order", "second_moment"]
    expected = natim.discrimination_experiment(light, deltas=[0, 0.3], observers=observers)
    found = [float(row["threshold"] or "nan") for row in rows]
    assert_allclose(found, expected.thresholds[:, 0].ravel(), rtol=0.01)
    pooled = run(f"{line} --format table").out.split("\n\n")[1]
    assert pooled.splitlines()[2].split()[:4] == str(expected).splitlines()[2].split()[:4]
    assert "choose from" in run("experiment photos --observers me", status=2).err


def thresholds(run, text, options="", status=0):
    Path("trials.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return run(f"thresholds trials.csv {options}", status=status)


def test_thresholds_match_the_library(run):
    rows = thresholds(run, CLEAN).rows
    assert [(row["group"], row["delta"]) for row in rows] == [("AB", "-0.3"), ("AB", "0.0")]
    for row in rows:
        chosen = TRIALS.delta == float(row["delta"])
        fit = natim.fit_threshold(TRIALS.increment[chosen], SAID[chosen], rng=0)
        found = [float(row[key]) for key in ("threshold", "low", "high")]
        assert_allclose(found, [fit.threshold, *fit.interval])
    assert thresholds(run, CLEAN, "--by observer").column("trials", int) == [len(TRIALS)]
    unreached = thresholds(run, CLEAN, "--criterion 9")
    assert (unreached.column("status"), unreached.column("threshold")) == (["above"] * 2, [""] * 2)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , ").replace("\n", ",,\r\n"),
        "\ufeffPilot study, 2 May\n\n" + CLEAN.replace("\n", "\n,,,\n"),
        CLEAN.upper(),
        CLEAN.replace("AB,0,0,", "ａｂ,0,0,").replace("ａｂ", "AB", 1),
        CLEAN.replace("different", "1.0").replace("same", "0"),
        CLEAN + "# a remark\nAB,,,\nobserver,delta,increment,response\n",
    ],
    ids=[
        "European",
        "tabs",
        "padded",
        "title",
        "capitals",
        "one name twice",
        "numbers",
        "other rows",
    ],
)
def test_files_as_people_save_them(run, text):
    assert thresholds(run, text).out == thresholds(run, CLEAN).out


@pytest.mark.parametrize("name", ["Participant_ID", "subjectNr", "Subject no.", "subj"])
def test_people_are_not_pooled(run, name):
    two = CLEAN + CLEAN.split("\n", 1)[1].replace("AB", "CD")
    assert thresholds(run, two.replace("observer", name)).column("group") == ["AB"] * 2 + ["CD"] * 2


def test_unanswered_trials_are_counted_and_left_out(run):
    result = thresholds(run, CLEAN + "AB,0,0.1,\nAB,0,0.1,NA\n")
    assert result.column("unanswered") == ["0", "2"]
    assert result.column("threshold") == thresholds(run, CLEAN).column("threshold")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "AB,0,0.1,maybe", "line 322: response is 'maybe'"),
        (CLEAN + "AB,0,,same", "line 322: increment must be a number"),
        (CLEAN + "AB,0,0,1,same", "line 322: there are 5 cells"),
        (CLEAN + 'AB,0,"1,250",same', "two readings"),
        (CLEAN + ",0,0.1,same", "observer is empty"),
        (CLEAN + "CD,0,0.1,same", "observer CD: delta 0.0: no trial has increment 0"),
        (CLEAN.replace("observer", "Response"), "two columns"),
        (CLEAN.replace("response", "key"), "no column is called response: "),
        (CLEAN.replace("different", "0").replace("same", "1"), "swapped"),
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
    ],
    ids=lambda value: value if len(value) < 60 else "",
)
def test_bad_trials(run, text, message):
    assert message in thresholds(run, text, status=1).err


def test_the_manual_s_commands_run(run):
    page = (Path(__file__).parents[1] / "docs" / "command-line.md").read_text("utf-8")
    Image.fromarray(skimage.data.camera()).save("photos/grey.png")
    Path("photos/colour.png").unlink()
    Path("responses.csv").write_text(CLEAN)
    fits.writeto("sky.fits", np.where(np.eye(32), np.nan, GREY[:32, :32]))
    fits.writeto("beam.fits", np.outer([1.0, 6, 1], [1, 6, 1]))
    lines = re.findall(r"^natim ([^#>\n]+)", page, re.M)
    assert len({line.split()[0] for line in lines}) == 9
    for line in lines:
        assert run(line).out


def test_a_label_stays_text(run):
    assert thresholds(run, CLEAN.replace("AB", "=A1")).column("group") == ["'=A1"] * 2
