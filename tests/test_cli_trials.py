import csv
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import natim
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


def test_from_photographs_to_thresholds(run):
    run(f"stimuli photos -o out {SMALL}")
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


@pytest.mark.parametrize(
    "name", ["Participant_ID", "subjectNr", "Subject no.", "subj", "sub", "subno", "PROLIFIC_PID"]
)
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
        ("increment\n0.1\n", "the only column"),
        (CLEAN.replace("same", "f"), "--same and --different"),
        (CLEAN.replace("same", "wrong"), "--scores"),
    ],
    ids=lambda value: value if len(value) < 60 else "",
)
def test_bad_trials(run, text, message):
    assert message in thresholds(run, text, status=1).err


def test_a_label_stays_text(run):
    assert thresholds(run, CLEAN.replace("AB", "=A1")).column("group") == ["'=A1"] * 2


def test_the_trials_that_version_1_wrote_give_its_thresholds(run):
    result = run("thresholds", Path(__file__).parent / "stored" / "version-1" / "trials.csv")
    assert result.column("delta", float) == [0, 0.3]
    assert result.column("trials", int) == [256, 256]
    assert_allclose(result.column("threshold", float), [0.2225, 0.1607], atol=5e-5)


@pytest.fixture
def clean(run):
    return thresholds(run, CLEAN).out


def written(header, row, separator=","):
    """CLEAN's trials under another header. `row` makes one trial's text."""
    trials = enumerate(zip(TRIALS.delta, TRIALS.increment, SAID.astype(int), strict=True))
    rows = [row(n, f"{delta:g}", f"{step:g}", said) for n, (delta, step, said) in trials]
    return "\n".join([header, *rows, ""]).replace(",", separator)


def with_column(name, cell):
    """CLEAN with one more column, whose `cell` is a function of the trial's number."""
    header = f"observer,delta,increment,response,{name}"
    return written(header, lambda n, delta, step, said: f"AB,{delta},{step},{said},{cell(n)}")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(run, clean, encoding, newline):
    text = CLEAN.replace("AB", "Zoë €").replace("\n", newline)
    assert thresholds(run, text.encode(encoding)).out == clean.replace("AB", "Zoë €")


@pytest.mark.parametrize(
    "notes",
    [
        {200: '"tired'},
        {318: '"tired'},
        {200: '"tired', 250: '"bored'},
        {200: '"tired', 201: 'screen 24"'},
        {200: '"', 201: '"'},
    ],
    ids=["never closed", "near the end", "twice", "closed by inches", "ditto marks"],
)
def test_a_stray_quote_never_drops_trials(run, notes):
    text = with_column("note", lambda n: notes.get(n, ""))
    assert f"line {min(notes) + 2}: a quote" in thresholds(run, text, status=1).err


@pytest.mark.parametrize(
    "note",
    ['"two\nlines, or 3"', '24" screen', '"so" he said', "g" * 140_000, "increment"],
    ids=["line break", "inches", "quotation", "long", "a column's name"],
)
def test_notes_change_nothing(run, clean, note):
    assert thresholds(run, with_column("note", lambda n: note * (n % 50 == 7))).out == clean


def test_a_stray_quote_on_a_row_that_is_no_trial(run):
    text = with_column("note", lambda n: 'ok"' * (n == 0)).replace("note\n", 'note\nAB,,,,"go\n')
    assert "line 2: a quote" in thresholds(run, text, status=1).err


def test_a_stray_quote_after_a_quoted_separator(run):
    def row(n, delta, step, said):
        return f'"[a, b]",{step},{said},' + {5: '"tired', 6: 'x"'}.get(n, "")

    text = written("size,increment,response,note", row)
    assert "line 7: a quote" in thresholds(run, text, status=1).err


def test_a_quote_that_shifts_psychopy_s_cells_is_refused(run):
    def row(n, delta, step, said):
        note = '"said "no", 0"' if n == 9 else ""
        return f"{note},{step},{said},1,"

    text = written("note,increment,response,frameRate,", row)
    assert "line 11: there are 6 cells" in thresholds(run, text, status=1).err


@pytest.mark.parametrize(
    "other",
    [
        written("\ufeffobserver,delta,increment,response", lambda n, d, x, r: f"CD,{d},{x},{r}"),
        written("observer,increment,delta,response", lambda n, d, x, r: f"CD,{x},{d},{r}"),
        written("Response,rt,Delta,Observer,Increment", lambda n, d, x, r: f"{r},{n},{d},CD,{x}"),
        written("delta,observer,increment,response", lambda n, d, x, r: f"{d},CD,{x},{r}", ";"),
    ],
    ids=["mark", "two swapped", "one more", "separator"],
)
def test_joined_files_are_each_read_by_their_own_header(run, other):
    expected = thresholds(run, CLEAN + CLEAN.replace("AB", "CD")).out
    assert thresholds(run, CLEAN + other).out == expected


@pytest.mark.parametrize("headers", [True, False], ids=["headers", "trial numbers"])
def test_joined_files_that_name_no_person_are_not_pooled(run, headers):
    def file(first_block):
        def row(n, delta, step, said):
            return f"{n},{first_block + n // 160},{delta},{step},{said}"

        return written(f"{'line' if headers else 'trial'},block,delta,increment,response", row)

    def joined(first_block):
        return file(1) + file(first_block).split("\n", not headers)[-1]

    message = thresholds(run, joined(1), status=1).err
    assert "several joined files" in message
    assert "--by delta,joined_file to fit them apart, or --by delta to pool" in message
    apart = thresholds(run, joined(1), "--by delta,joined_file")
    assert (apart.column("group"), apart.column("trials", int)) == (list("1212"), [160] * 4)
    assert thresholds(run, joined(1), "--by delta").column("trials", int) == [320, 320]
    assert thresholds(run, joined(3)).column("trials", int) == [320, 320]  # one person goes on


def test_one_persons_joined_or_sorted_files_are_pooled(run):
    assert thresholds(run, CLEAN + CLEAN).column("trials", int) == [320, 320]
    header, *rows = written("trial,delta,increment,response", "{},{},{},{}".format).splitlines()
    by_parity = "\n".join([header, *rows[::2], *rows[1::2]])
    assert thresholds(run, by_parity).column("trials", int) == [160, 160]


def test_column_names_may_be_wrapped(run, clean):
    text = written('"time\n(ms)",observer,delta,increment,response', "{},AB,{},{},{}".format)
    assert thresholds(run, text).out == clean


@pytest.mark.parametrize("name", ["delta_beta", "deltaBeta", "Δβ"])
def test_references_are_not_pooled(run, clean, name):
    text = CLEAN.replace("delta", name).replace("increment", "δβ")
    assert thresholds(run, text, "--increment δβ").out == clean


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("who", lambda n: n // 80),
        ("who", lambda n: "" if n % 80 else n),
        ("pedestal", lambda n: n % 2),
        ("part", lambda n: "practice" if n < 4 else "main"),
    ],
    ids=["stretches", "written once", "shuffled", "practice"],
)
def test_an_unknown_column_that_divides_the_trials_stops_the_fit(run, clean, name, cell):
    text = with_column(name, cell)
    advice = f"--by observer,delta,{name} to fit them apart, or --by observer,delta to pool"
    assert advice in thresholds(run, text, status=1).err
    assert thresholds(run, text, "--by observer,delta").out == clean


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("Block", lambda n: n // 40),
        ("run_number", lambda n: n // 40),
        ("trials.thisRepN", lambda n: n // 40),
        ("date", lambda n: n // 80),
        ("source", lambda n: n * n % 7),
        ("age", lambda n: 30),
        ("note", lambda n: "tired" * (100 < n < 104)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_counters_and_shuffled_columns_are_pooled(run, clean, name, cell):
    assert thresholds(run, with_column(name, cell)).out == clean


@pytest.mark.parametrize("name", ["run_id", "date"])
def test_sittings_may_be_people_if_no_column_names_the_person(run, name):
    text = with_column(name, lambda n: n // 80).replace("observer", "lab")
    assert f"--by delta,{name} " in thresholds(run, text, status=1).err


def test_a_condition_that_only_names_the_kind_of_pair_divides_nothing(run, clean):
    text = with_column("condition", lambda n: "test" if TRIALS.increment[n] else "catch")
    assert thresholds(run, text).out == clean


def test_by_none_and_only(run):
    assert thresholds(run, CLEAN, "--by none").column("trials", int) == [len(TRIALS)]
    text = with_column("part", lambda n: "practice" if n < 4 else "main")
    assert sum(thresholds(run, text, "--only part=Main").column("trials", int)) == len(TRIALS) - 4
    assert "no row has part = end" in thresholds(run, text, "--only part=end", status=1).err


def test_scores_are_refused_as_answers_and_read_as_scores(run, clean):
    def row(n, delta, step, said):
        return f"AB,{delta},{step},{int(said == (step != '0'))}"

    scores = written("observer,delta,increment,response", row)
    refused = thresholds(run, scores, status=1)
    assert refused.err.count("pass --scores") == 2 and not refused.rows
    assert thresholds(run, scores, "--scores").out == clean
    named = scores.replace("response", "key_resp.corr")
    assert "pass --scores" in thresholds(run, named, "--response key_resp.corr", status=1).err
    assert thresholds(run, named, "--scores").out == clean


def test_an_observer_who_mostly_says_different_needs_the_answers_named(run):
    said = respond(TRIALS.increment, lambda x: 5 * x, np.random.default_rng(0), bias=-0.5)
    text = written("increment,response", lambda n, delta, step, _: f"{step},{int(said[n])}")
    assert "--same and --different" in thresholds(run, text, status=1).err
    expected = natim.fit_threshold(TRIALS.increment, said).threshold
    assert thresholds(run, text, "--same 0 --different 1").column("threshold", float) == [expected]


@pytest.mark.parametrize("key", ["{}", "['{}']"])
def test_a_psychopy_export(run, clean, key):
    def row(n, delta, step, said):
        pressed = key.format("fj"[said])
        return f"{delta},{step},{n // 16},{n},,{pressed},{pressed},{n / 7},AB,,2025-01-02,"

    header = (
        "\ufeffdelta,increment,trials.thisRepN,trials.thisN,go.keys,key_resp.keys,"
        "trials.key_resp.keys,key_resp.rt,participant,PROLIFIC_PID,date,\n"
        ",,,,space,,,,AB,,2025-01-02,"
    )
    text = written(header, row)
    assert thresholds(run, text, "--same F --different j").out == clean
    text += "0,0.1,20,320,,None,None,,AB,,2025-01-02,\n"
    assert thresholds(run, text, "--same f --different j").column("unanswered") == ["0", "1"]
    assert "neither --same" in thresholds(run, text, "--same f --different k", status=1).err


@pytest.mark.parametrize(
    ("keys", "options"), [("fj", "f --different j"), (" ,", "space --different ,")]
)
def test_a_jspsych_export(run, clean, keys, options):
    def screen(*cells):
        return ",".join(f'"{cell}"' for cell in ("html-keyboard-response", *cells, "AB"))

    def row(n, delta, step, said):
        # The cross and the feedback inherit the trial's data.
        screens = ("+", "null"), (f"{n}.png", keys[said]), ("<p>Good</p>", "enter")
        return "\n".join(screen(3 * n, *shown, delta, step) for shown in screens)

    header = "\n".join(
        [
            '"trial_type","time_elapsed","stimulus","response","delta","increment","subject"',
            screen(0, "<p>Each increment is small.\nPress any key, 1, 2 or 3</p>", keys[1], "", ""),
            screen(1, "", '{""age"":""30"",""hand"":""left""}', "", ""),
        ]
    )
    text = written(header, row)
    assert thresholds(run, text, f"--same {options}").out == clean
    text += screen(999, "late.png", "null", 0, 0.1)
    assert thresholds(run, text, f"--same {options}").column("unanswered") == ["0", "1"]


def test_screens_that_take_the_same_keys_are_not_pooled(run, clean):
    def row(n, delta, step, said):
        return f"keyboard,pair,AB,{delta},{step},{said}\nkeyboard,feedback,AB,{delta},{step},0"

    text = written("trial_type,task,observer,delta,increment,response", row)
    assert "differ in task" in thresholds(run, text, status=1).err
    assert thresholds(run, text, "--only task=pair").out == clean


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--same f", "go together"),
        ("--same f --different F", "cannot mean both"),
        ("--scores --same f --different j", "take no --same"),
        ("--only task", "COLUMN=VALUE"),
    ],
)
def test_bad_options(run, options, message):
    assert message in thresholds(run, CLEAN, options, status=2).err


def test_the_plot_is_drawn(run):
    thresholds(run, CLEAN, "--plot curves.png")
    assert natim.read_image("curves.png").std() > 0


@pytest.mark.parametrize(("order", "numbered"), [("turns", True), ("turns", False), ("log", True)])
def test_people_whose_rows_are_mixed_are_not_pooled(run, order, numbered):
    header = "trial,who,delta,increment,response"
    people = [
        written(header, f"{{}},{who},{{}},{{}},{{}}".format).splitlines()[1:] for who in "ABC"
    ]
    turns = np.tile(range(3), len(TRIALS))
    if order == "log":  # each goes at their own pace
        np.random.default_rng(0).shuffle(turns)
    text = "\n".join([header, *(people[who].pop(0) for who in turns)])
    text = text if numbered else text.replace("trial,", "line,")
    assert "pass --by delta,who to fit" in thresholds(run, text, status=1).err
    assert thresholds(run, text, "--by delta,who").column("group") == list("ABC") * 2


@pytest.mark.parametrize("restart", [16, 1000])
def test_a_property_of_each_trial_is_no_person(run, restart):
    pictures = np.random.default_rng(0).integers(3, size=len(TRIALS))

    def row(n, delta, step, said):
        return f"{n % restart},{pictures[n]},{'LR'[n % 2]},{delta},{step},{said}"

    text = written("trial,picture,side,delta,increment,response", row)
    assert thresholds(run, text).column("trials", int) == [160, 160]


def test_a_column_that_cycles_with_the_increment_is_no_person(run):
    steps = np.tile([0, 0.1, 0.2, 0.3], 40)
    said = respond(steps, lambda x: 7 * x, np.random.default_rng(0))
    rows = (f"test{x}.png,{x},{int(answer)}" for x, answer in zip(steps, said, strict=True))
    text = "\n".join(["file,increment,response", *rows])
    assert thresholds(run, text).column("trials", int) == [160]
