"""The meeting report in Chromium, through the mouse, the keyboard and touch."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from oracle_results import create_oracle_meeting, create_oracle_states, write_oracle_report

from robot_audition.errors import Problem
from robot_audition.report.meeting import MeetingReport, Reference
from robot_audition.simulation.ground_truth import GroundTruth
from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.random_scene import random_scene
from robot_audition.simulation.scene import Scene, Sound, Talker
from robot_audition.tracking.dialogue.transcript import Transcript
from robot_audition.tracking.outputs import Meeting, Speaker, States, Update
from robot_audition.tracking.tracker import Tracker

expect = pytest.importorskip("playwright.sync_api").expect

SMALL_PHONE = {"viewport": {"width": 340, "height": 700}, "is_mobile": True, "has_touch": True}
TIMEOUT_MS = 20_000
SCENE = Scene(
    20,
    [Talker("Ann", 40), Talker("Bo", -70)],
    [("Ann", 1, 9), ("Bo", 8, 14), ("Ann", 17, 19)],
    yaw_deg=[(9, 0), (10, -50)],
)


@pytest.fixture(scope="module")
def simulated():
    return simulate(SCENE)


@pytest.fixture(scope="module")
def report(simulated, tmp_path_factory):
    reference = Reference([*SCENE.turns, ("Bo", 15, 16.5)], {"Ann": np.radians(42)})
    path = tmp_path_factory.mktemp("report") / "report.html"
    transcripts = [Transcript(Speaker(1, "Bo"), 108, 114, 0, "Over here.", "en")]
    return write_oracle_report(
        simulated, path, start=100, reference=reference, transcripts=transcripts
    )


def write_silent_report(scene, path, edit_states=lambda states: states, **page):
    """A report from the ground truth of `scene`, which is not rendered."""
    truth = GroundTruth(scene)
    with MeetingReport("Test", audio=False) as report:
        for start in range(0, round(scene.duration_s), 5):
            states = create_oracle_states(truth, np.arange(start, start + 5, 0.05))
            report.add_update(Update([edit_states(states)]))
        report.write(path, page.pop("meeting", create_oracle_meeting(truth)), **page)
    return path


def create_panel_scene(azimuths_deg, duration_s=60, turn_s=2):
    talkers = [Talker(f"speaker{k + 1}", azimuth) for k, azimuth in enumerate(azimuths_deg)]
    starts = np.arange(0, duration_s, turn_s)
    turns = [(talkers[k % len(talkers)].name, s, s + 0.9 * turn_s) for k, s in enumerate(starts)]
    return Scene(duration_s, talkers, turns)


def wait_for_frame(page):
    page.evaluate("() => new Promise(done => requestAnimationFrame(() => setTimeout(done)))")


def read_time(page):
    wait_for_frame(page)
    return float(page.get_attribute("#timeline", "aria-valuenow"))


def read_view(page):
    wait_for_frame(page)
    return [float(word) for word in page.get_attribute("#timeline", "data-view").split()]


def read_drawn_texts(page, canvas):
    """The text, left, top, right and bottom of each label."""
    wait_for_frame(page)
    return page.locator(canvas).evaluate("canvas => canvas.texts")


def is_playing(page):
    return page.evaluate("!document.querySelector('audio').paused")


def get_axis_point(page, fraction, canvas="#timeline"):
    """The screen point at `fraction` of the time axis, after scrolling `canvas` into view."""
    page.locator(canvas).evaluate("canvas => canvas.scrollIntoView({block: 'center'})")
    box = page.locator(canvas).bounding_box()
    left = float(page.get_attribute("#timeline", "data-plot-left"))
    return box["x"] + left + fraction * (box["width"] - left), box["y"] + box["height"] / 2


def send_touches(page, frames):
    """Put fingers at the points of the first frame, move them through the others, and lift them."""
    session = page.context.new_cdp_session(page)
    kinds = ["Start", *["Move"] * (len(frames) - 1), "End"]
    for kind, points in zip(kinds, [*frames, []], strict=True):
        touches = [{"x": x, "y": y} for x, y in points]
        session.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": touches})


def assert_markers_do_not_overlap(page):
    texts = read_drawn_texts(page, "#map")
    for first, second in combinations(texts, 2):
        overlap = np.minimum(first[3:], second[3:]) - np.maximum(first[1:3], second[1:3])
        assert overlap.min() <= 0, (first, second)
    discs = np.array(page.evaluate("map.discs"))
    for first, second in combinations(discs, 2):
        distance = np.hypot(*(first - second)[:2])
        assert distance == 0 or distance >= first[2] + second[2]  # 0: a badge inside its ring
    for text, *box in (text for text in texts if len(text[0]) > 2):
        nearest = np.clip(discs[:, :2], box[:2], box[2:])
        assert (np.hypot(*(nearest - discs[:, :2]).T) >= discs[:, 2]).all(), text


def test_click_seeks_the_audio_and_the_map(open_page, report):
    page = open_page(report)
    images = set()
    for second, caption in [
        (8.5, "Ann at 40° and Bo at -70°"),
        (12, "Bo at -70° Head at -50°"),
        (16, "No one"),
    ]:
        page.mouse.click(*get_axis_point(page, second / 20))
        assert read_time(page) == pytest.approx(second, abs=0.1)
        audio_time = page.evaluate("document.querySelector('audio').currentTime")
        assert audio_time == pytest.approx(second, abs=0.1)
        assert caption in " ".join(page.inner_text("#caption").split())
        images.add(page.evaluate("map.toDataURL()"))
    assert len(images) == 3


def test_playback_is_synchronous_and_stops_at_the_end(open_page, report):
    page = open_page(report)
    page.click("#play")
    expect(page.locator("#caption")).to_contain_text("Ann", timeout=TIMEOUT_MS)
    page.click("#play")
    audio_time = page.evaluate("document.querySelector('audio').currentTime")
    assert audio_time >= 1
    assert read_time(page) == pytest.approx(audio_time, abs=0.05)
    page.mouse.click(*get_axis_point(page, 0.99))
    page.keyboard.press("Space")
    expect(page.locator("#clock time")).to_have_text("0:20", timeout=TIMEOUT_MS)
    expect(page.locator("#play")).to_have_attribute("aria-label", "Play")


def test_playback_works_without_audio(open_page, tmp_path):
    page = open_page(write_silent_report(SCENE, tmp_path / "report.html"))
    page.click("#next")
    page.click("#play")
    expect(page.locator("#clock time")).not_to_have_text("0:01", timeout=TIMEOUT_MS)
    assert read_time(page) >= 2


def test_zoom_pan_and_jumps(open_page, report):
    page = open_page(report)
    page.mouse.click(*get_axis_point(page, 0.5))
    page.click("#zoom-in")
    assert read_view(page) == pytest.approx([5, 10], abs=0.1)
    page.mouse.move(*get_axis_point(page, 0.5))
    page.mouse.down()
    page.mouse.move(*get_axis_point(page, 0.3), steps=3)
    page.mouse.up()
    assert read_view(page) == pytest.approx([7, 10], abs=0.1)
    page.keyboard.press("n")
    assert read_time(page) == 17
    page.click(".jumps button")
    assert read_time(page) == 15.25
    page.click("#zoom-all")
    assert read_view(page) == [0, 20]


def test_space_toggles_playback_after_any_click_and_capital_keys_work(open_page, device, report):
    page = open_page(report, **device)
    for key, expected_s in [("N", 1), ("N", 8), ("P", 1)]:
        page.keyboard.press(key)
        assert read_time(page) == expected_s
    for selector in ["#next", "#zoom-in", ".jumps button"]:
        page.tap(selector) if device.get("is_mobile") else page.click(selector)
        for expected in (True, False):
            page.keyboard.press("Space")
            assert is_playing(page) == expected
    page.focus("#zoom-all")  # as Tab does, which leaves Space to the button
    page.keyboard.press("Space")
    assert (read_view(page), is_playing(page)) == ([0, 20], False)


def test_previous_once_a_second_goes_back_while_playing(open_page, device, tmp_path):
    path = write_silent_report(create_panel_scene([30, -30], turn_s=0.8), tmp_path / "report.html")
    page = open_page(path, **device)
    page.mouse.click(*get_axis_point(page, 0.5))
    page.clock.install()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
    page.keyboard.press("Space")
    times = []
    for _ in range(3):
        page.keyboard.press("p")
        page.clock.fast_forward(1000)
        times.append(float(page.get_attribute("#timeline", "aria-valuenow")))
    assert times[0] == pytest.approx(28.8 + 1, abs=0.1)
    assert np.diff(times) == pytest.approx(-0.8, abs=0.1)


def test_vertical_swipe_on_the_overview_scrolls_and_a_tap_seeks(open_page, device, report):
    page = open_page(report, **device)
    x, y = get_axis_point(page, 0.5, "#overview")
    scroll_y = page.evaluate("scrollY")
    send_touches(page, [[(x + step, y - 20 * step)] for step in range(8)])
    page.wait_for_function(f"() => scrollY > {scroll_y} + 50")
    assert read_time(page) == 0
    page = open_page(report, **device)  # a tap during the fling would only stop it
    page.touchscreen.tap(*get_axis_point(page, 0.5, "#overview"))
    assert read_time(page) == pytest.approx(10, abs=0.2)


def test_play_stays_on_screen_for_an_error_and_print_has_no_buttons(open_page, device, report):
    page = open_page(report, **device)
    page.tap(".jumps button")
    expect(page.locator("#timeline")).to_be_in_viewport(ratio=1)
    expect(page.locator("#play")).to_be_in_viewport(ratio=1)
    page.tap("#play")
    assert is_playing(page)
    assert read_time(page) >= 15.25
    page.emulate_media(media="print")
    expect(page.locator("button:visible")).to_have_count(0)
    expect(page.locator("#transcript li")).to_be_visible()


def test_lane_names_are_readable(open_page, device, tmp_path):
    scene = create_panel_scene(np.linspace(-80, 80, 12))
    long_names = [f"Maximiliane Musterfrau von Beispielhausen {suffix}" for suffix in "AB"]
    scene = replace(scene, talkers=[*scene.talkers, *(Talker(name, 170) for name in long_names)])
    page = open_page(write_silent_report(scene, tmp_path / "report.html"), **device)
    labels = [text for text, *_ in read_drawn_texts(page, "#timeline")]
    assert {f"speaker{number}" for number in range(1, 13)} <= set(labels)
    assert [label[-1] for label in labels if label.startswith("Maxim")] == ["A", "B"]
    assert page.evaluate("document.documentElement.scrollWidth") == device["viewport"]["width"]


@pytest.mark.parametrize("azimuths_deg", [np.linspace(-35, 35, 7), [90] * 6 + [-100, -95] * 3])
def test_close_speakers_do_not_overlap_and_symbols_are_explained(
    open_page, device, azimuths_deg, tmp_path
):
    scene = create_panel_scene(azimuths_deg)
    path = write_silent_report(
        scene, tmp_path / "report.html", lambda s: replace(s, ambiguous=~s.ambiguous)
    )
    page = open_page(path, **device)
    for number in range(1, 5):
        assert_markers_do_not_overlap(page)
        labels = {text for text, *_ in read_drawn_texts(page, "#map")}
        assert {"?", f"speaker{number}", *map(str, range(1, len(azimuths_deg) + 1))} <= labels
        page.keyboard.press("n")
    assert "? The talker may be here" in page.inner_text("#caption")
    assert not page.locator("#number-gaps").count()


def test_gaps_in_speaker_numbers_are_explained(open_page, device, tmp_path):
    scene = create_panel_scene([-40, 0, 40])
    meeting = create_oracle_meeting(GroundTruth(scene))
    turns = [turn for turn in meeting.turns if turn.speaker.id != 1]
    meeting = Meeting(meeting.places[::2], turns, merged={1: 0})
    page = open_page(write_silent_report(scene, tmp_path / "a.html", meeting=meeting), **device)
    assert page.locator("#speaking .badge").all_inner_texts() == ["1", "3"]
    assert "merged into another" in page.inner_text("#number-gaps")


def test_click_on_a_transcript_line_plays_it(open_page, device, report):
    page = open_page(report, **device)
    assert "holds a transcript" in page.inner_text("#privacy")
    page.get_by_text("Over here.").click()
    assert is_playing(page)
    page.keyboard.press("Space")
    assert 8 <= read_time(page) < 14
    assert page.inner_text("#transcript [aria-current] bdi") == "Bo"
    page.keyboard.press("n")
    expect(page.locator("#transcript [aria-current]")).to_have_count(0)


def test_sound_events_have_a_lane_a_marker_and_a_row(open_page, device, tmp_path):
    scene = replace(SCENE, sounds=[Sound("phone", 14.5, 19, 120)])
    page = open_page(write_silent_report(scene, tmp_path / "report.html"), **device)
    assert "Sounds" in [text for text, *_ in read_drawn_texts(page, "#timeline")]
    row = page.locator("#sounds tbody tr")
    assert row.locator("td").all_inner_texts()[1:] == ["4.5 s", "120°", "-30 dBFS"]
    row.click()
    page.keyboard.press("Space")
    assert "sound" in [text for text, *_ in read_drawn_texts(page, "#map")]
    assert "Sound at 120°" in page.inner_text("#caption")
    assert not page.locator("#map-tabs").count()


def test_floor_plan_keeps_people_still_while_the_robot_drives(open_page, device, tmp_path):
    def mask_initial_range(states):
        return replace(states, range=np.where(states.time[:, None] < 5, np.nan, states.range))

    scene = replace(SCENE, head_position_m=[(0, -1, 0), (10, 0.5, 0), (20, 0.5, -0.5)])
    path = write_silent_report(scene, tmp_path / "report.html", mask_initial_range)
    page, centres = open_page(path, **device), []
    assert "distance unknown" in page.inner_text("#caption")
    for fraction in (0.3, 0.9):
        page.mouse.click(*get_axis_point(page, fraction))
        assert_markers_do_not_overlap(page)
        boxes = {text: np.reshape(box, (2, 2)) for text, *box in read_drawn_texts(page, "#map")}
        centres.append(np.array([boxes[number].mean(axis=0) for number in "12"]))
    assert "distance unknown" not in page.inner_text("#caption")
    np.testing.assert_allclose(centres[0], centres[1], atol=3)
    ann, bo = (GroundTruth(scene).get_room_position_m(n, np.zeros(1))[0] for n in ("Ann", "Bo"))
    pixels_per_metre = (boxes["y 0"] - boxes["y 1"]).mean(axis=0)[0]
    expected = (bo - ann)[1::-1] * pixels_per_metre  # x is up the screen, and y to the left
    np.testing.assert_allclose(centres[0][0] - centres[0][1], expected, atol=4)
    assert f"{ann[0]:.1f}, {ann[1]:.1f}" in page.inner_text("#speaking")
    page.click("#top-view")
    assert "180°" in [text for text, *_ in read_drawn_texts(page, "#map")]


def test_hour_with_twelve_speakers_sounds_and_a_transcript(open_page, device, tmp_path):
    sounds = [Sound("clap", start, start + 1, 100) for start in range(0, 3600, 6)]
    scene = replace(create_panel_scene(np.linspace(-150, 150, 12), 3600, 12), sounds=sounds)
    meeting = create_oracle_meeting(GroundTruth(scene))
    transcripts = [
        Transcript(turn.speaker, turn.start, turn.end, 0, f"Line {index}.", "en")
        for index, turn in enumerate(meeting.turns)
    ]
    path = tmp_path / "report.html"
    with MeetingReport("Hour", audio=False) as report:
        time = np.arange(0, 3600, 0.1)
        azimuth = np.broadcast_to([final.azimuth for final in meeting.places], (len(time), 12))
        speakers = tuple(final.speaker for final in meeting.places)
        fields = {"azimuth": azimuth, "azimuth_std": 0 * azimuth, "ambiguous": azimuth > 9}
        fields |= {"speaking": 0 * azimuth, "time": time, "head_yaw": 0 * time, "active": 0 * time}
        report.add_update(Update([States(speakers, **fields)]))
        report.write(path, meeting, transcripts=transcripts)
    page = open_page(path, **device)
    assert read_view(page) == [0, 180]
    assert page.evaluate("document.documentElement.scrollHeight") < 4000
    assert "The 500 longest of 600" in page.inner_text("#sounds")
    page.mouse.click(*get_axis_point(page, 0.9, "#overview"))
    page.keyboard.press("n")
    current = page.locator("#transcript [aria-current] p")
    expect(current).to_have_text(f"Line {round(read_time(page) / 12)}.")
    page.locator("#transcript").scroll_into_view_if_needed()
    expect(current).to_be_in_viewport()


def test_sixteen_speakers_fit_a_small_phone_and_pinch_zooms(open_page, tmp_path):
    crowd = simulate(random_scene(20, 16, spread_deg=360, reverberation_s=0))
    path = write_oracle_report(crowd, tmp_path / "report.html", title="long" * 30)
    page = open_page(path, **SMALL_PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    page.touchscreen.tap(*get_axis_point(page, 0.5))
    assert read_time(page) == pytest.approx(10, abs=0.2)
    fractions = [(0.4, 0.6), (0.3, 0.7), (0.1, 0.9)]
    send_touches(page, [[get_axis_point(page, x) for x in pair] for pair in fractions])
    assert read_view(page)[1] == pytest.approx(5, abs=0.3)


def test_names_and_transcripts_stay_text(open_page, tmp_path):
    name = '</script><img src=x onerror="document.title=1"><!-- {{ 2 }} & é'
    scene = replace(SCENE, talkers=[Talker(name, 0)], turns=[(name, 0, 5)])
    speaker, meeting = Speaker(0, name, enrolled=True), create_oracle_meeting(GroundTruth(scene))
    path = write_oracle_report(
        simulate(scene),
        tmp_path / "report.html",
        title=name,
        meeting=replace(meeting, places=[replace(meeting.places[0], speaker=speaker)]),
        details={name: name},
        problems=[Problem("x", name)],
        reference=Reference(scene.turns),
        transcripts=[Transcript(speaker, 0, 5, 0, name, name)],
    )
    page = open_page(path)
    sections = ["#speaking", "#transitions", "#reference", "#problems", "#input"]
    for selector in ["h1", "#caption", "#transcript bdi", "#transcript li p", *sections]:
        assert name in page.text_content(selector)
    assert "enrolled" in page.inner_text("#speaking")
    assert page.locator("img").count() == 0


def test_empty_run_has_a_page(open_page, tmp_path):
    with MeetingReport("Nothing") as empty:
        empty.write(tmp_path / "report.html", Meeting([], []), reference=Reference([]))
    assert "No one spoke" in open_page(tmp_path / "report.html").text_content("main")


def test_first_frame_shows_speakers_who_are_detected_later(open_page, simulated, tmp_path):
    tracker, path = Tracker(), tmp_path / "report.html"
    with MeetingReport("meeting", False, [0, 1]) as writer:
        for item in simulated.inputs("yaw", chunk_s=5):
            writer.add_update(tracker.push(item))
        update, meeting = tracker.finish()
        writer.add_update(update)
        writer.write(path, meeting, [], {}, None)
    page = open_page(path)
    assert "Dotted: heard later" in page.inner_text("#caption")
    page.mouse.click(*get_axis_point(page, 0.95))
    expect(page.locator("#caption")).not_to_contain_text("Dotted", use_inner_text=True)
