"""Each page in Chromium, against the real daemon. Set CCDD_SCREENSHOTS to a folder to see them."""

import base64
import http.server
import itertools
import re
import subprocess
import sys
import threading

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from ccdd.demo import footage, sender
from ccdd.web import tokens
from tests.web import browsing
from tests.web.browsing import photograph, shares_along, tab_to, watched_page
from tests.web.live import MARKUP, MARKUP_NAME, running


@pytest.fixture(scope="module")
def browser():
    with browsing.chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def live(browser, index, tmp_path_factory):
    with running(index, tmp_path_factory.mktemp("live")) as live:
        live.api.patch("/v1/references/alpha", json={"title": MARKUP, "owner": MARKUP}).raise_for_status()
        yield live


@pytest.fixture
def visit(browser, live):
    """Opens an address, signed in with that token."""

    def visit(path, name="ada"):
        page.request.post(f"{live.address}/v1/session", data={"token": live.secrets[name]})
        page.goto(live.address + path)
        return page

    with watched_page(browser, live.address) as page:
        yield visit


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def assert_scrubs_in_step(page):
    """For the exhibit of `inset_upload`: the outline holds what the other side shows."""
    scrubber, video = page.get_by_role("slider"), page.locator("video")
    tab_to(page, scrubber)
    for key in ("Home", *["ArrowRight"] * 37):
        page.keyboard.press(key)
    clocks_s = [float(text.removeprefix("0:")) for text in page.locator(".clock").all_inner_texts()]
    assert clocks_s == pytest.approx([5, 5], abs=0.2)
    while not video.evaluate("video => !video.seeking && video.readyState >= 2"):
        assert video.evaluate("video => video.error") is None
    assert video.evaluate("video => video.paused && video.currentTime") == pytest.approx(3)
    screen = cv2.imdecode(np.frombuffer(video.screenshot(), np.uint8), cv2.IMREAD_GRAYSCALE)
    measure = "element => element.getBoundingClientRect().toJSON()"
    whole, outlined = video.evaluate(measure), page.locator("polygon.query").evaluate(measure)
    left, right = (round(outlined[edge] - whole["left"]) for edge in ("left", "right"))
    top, bottom = (round(outlined[edge] - whole["top"]) for edge in ("top", "bottom"))
    sides = screen[top:bottom, left:right], screen[:, -screen.shape[1] * 512 // 1040 :]
    small = [cv2.resize(side, (24, 14), interpolation=cv2.INTER_AREA).ravel() for side in sides]
    assert np.corrcoef(small)[0, 1] > 0.8


def test_signing_in_and_out(browser, live):
    secret = tokens.add(live.process.state, "bob", ["read"])
    with watched_page(browser, live.address) as page:
        page.goto(f"{live.address}/references")
        expect(page.get_by_label("Token")).to_be_focused()
        page.keyboard.type("wrong\n")
        expect(page.get_by_role("alert")).to_contain_text("no such token")
        photograph(page, "sign-in")
        page.get_by_label("Token").fill(secret)
        page.keyboard.press("Enter")
        expect(page.get_by_role("link", name="beta")).to_be_visible()
        expect(page.get_by_text("Add references")).to_have_count(0)
        assert page.evaluate("document.cookie") == ""
        button(page, "Sign out").click()
        expect(page.get_by_label("Token")).to_be_visible()


def test_a_note_outlasts_the_end_of_a_session(visit, live, inset_upload):
    page = visit(f"/claims/{live.scan(inset_upload)['claims'][0]['id']}")
    expect(page.locator("video")).to_be_visible()
    page.get_by_label("Note").fill("Licensed until May")
    page.context.clear_cookies()
    button(page, "Dismiss").click()
    page.get_by_role("dialog").get_by_label("Token").fill(live.secrets["ada"])
    photograph(page, "sign-in-again")
    page.keyboard.press("Enter")
    button(page, "Dismiss").click()
    expect(page.locator(".reviews .note")).to_have_text("Licensed until May")


def test_a_cropped_and_tilted_copy_is_outlined_on_both_sides(visit):
    placement = [[-0.4, 0.1], [1.3, -0.2], [0.9, 0.8], [0.1, 1.4]]
    script = "async (placement) => (await import('/static/region.js')).regions(placement)"
    in_query, in_reference = map(np.float32, visit("/").evaluate(script, placement))
    square = np.float32([[0, 0], [1, 0], [1, 1], [0, 1]])
    assert cv2.contourArea(in_query) == pytest.approx(
        cv2.intersectConvexConvex(np.float32(placement), square)[0]
    )
    homography = cv2.getPerspectiveTransform(np.float32(placement), square)
    assert in_reference == pytest.approx(cv2.perspectiveTransform(in_query[None], homography)[0], abs=1e-5)


def test_feeds_follow_a_broadcast_and_its_airing_is_reviewed(visit, live, tmp_path):
    frames = itertools.chain(footage.clip(50, 3), footage.mirrored(footage.clip(2, 7)), footage.clip(51, 5))
    broadcast = footage.write(tmp_path / "broadcast.ts", frames)
    page = visit("/")
    expect(page.get_by_role("link", name="0 airings")).to_be_visible()
    expect(page.locator(".feed .badge")).to_have_text("down")
    sender.send(broadcast, live.feed_port, speed=4)
    expect(page.get_by_role("link", name="1 airing")).to_be_visible()
    expect(page.get_by_alt_text("The latest picture of tv")).to_have_js_property("naturalWidth", 384)
    expect(page.get_by_role("link", name="Last at")).to_contain_text("beta")
    expect(page.locator(".day .airing")).to_be_in_viewport()
    expect(page.locator(".day .outage").first).to_have_attribute("title", re.compile("down|starting"))
    photograph(page, "feeds")
    page.get_by_role("link", name="1 airing").press("Enter")
    expect(page.get_by_role("row")).to_have_count(2)
    photograph(page, "airings")
    page.get_by_label("Until").fill("2020-01-01T00:00")
    expect(page.get_by_text("There is no such airing.")).to_be_visible()
    page.get_by_label("Until").clear()
    page.get_by_role("table").get_by_role("link").press("Enter")
    expect(page.get_by_alt_text("The feed beside the reference")).to_have_js_property("naturalHeight", 270)
    page.get_by_label("Note").fill(MARKUP)
    button(page, "Confirm").click()
    expect(page.locator(".reviews .note")).to_have_text(MARKUP)
    photograph(page, "airing")
    page.get_by_role("link", name="beta").click()
    expect(page.locator("section", has_text="Found on feeds").get_by_role("row").last).to_contain_text(
        "confirmed"
    )


def test_a_dropped_video_shows_its_copy_on_both_timelines(visit, inset_upload):
    page = visit("/scans")
    expect(page.get_by_text("Drop a video here")).to_be_visible()
    dragged = page.evaluate_handle(
        """([name, content]) => {
            const dragged = new DataTransfer();
            const bytes = Uint8Array.from(atob(content), (letter) => letter.charCodeAt(0));
            dragged.items.add(new File([bytes], name));
            return dragged;
        }""",
        [inset_upload.name, base64.b64encode(inset_upload.read_bytes()).decode()],
    )
    page.dispatch_event("h1", "drop", {"dataTransfer": dragged})
    expect(page.get_by_role("progressbar")).to_be_visible()
    expect(page.get_by_role("heading", name=inset_upload.name)).to_be_visible()
    expect(page.locator(".finding h3")).to_contain_text(MARKUP)
    assert shares_along(page.locator(".query .bar")) == pytest.approx([2 / 8, 1], abs=0.03)
    assert shares_along(page.locator(".reference .bar")) == pytest.approx([2 / 12, 8 / 12], abs=0.03)
    photograph(page, "scan")
    page.get_by_role("link", name="Review", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(inset_upload.name)


def test_a_picture_is_looked_up_and_a_bad_file_is_explained(visit, tmp_path):
    frame = next(itertools.islice(footage.clip(2, 6), 130, None))
    cv2.imwrite(tmp_path / "still.jpg", frame[..., ::-1])
    (tmp_path / "notes.mp4").write_text("These are no pictures.")
    page = visit("/scans")
    chooser = page.get_by_label("Drop a video here")
    tab_to(page, chooser)
    chooser.set_input_files([tmp_path / "still.jpg", tmp_path / "notes.mp4"])
    expect(page.locator(".tiles li")).to_have_text(re.compile(r"beta.*at 0:0[45]\..*match"))
    expect(page.get_by_text("It cannot be read.")).to_be_visible()
    photograph(page, "still")


def test_a_token_that_only_scans_sees_its_result(visit, inset_upload):
    page = visit("/scans", "platform")
    page.get_by_label("Drop a video here").set_input_files(inset_upload)
    expect(page.locator(".finding h3")).to_contain_text("alpha")
    page.get_by_role("link", name="Claims").click()
    expect(page.get_by_role("alert")).to_contain_text("scope read")


def test_a_claim_is_judged_by_keyboard_and_its_dismissal_becomes_an_exclusion(visit, live, inset_upload):
    scan = live.scan(inset_upload, f"{MARKUP_NAME} again.mp4", uploader=MARKUP)
    page = visit("/claims")
    tab_to(page, page.get_by_role("link", name=scan["query"]))
    photograph(page, "claims")
    page.keyboard.press("Enter")
    assert_scrubs_in_step(page)
    page.keyboard.press(" ")
    expect(page.get_by_role("slider")).not_to_have_value("37")
    tab_to(page, page.get_by_label("Note"))
    page.keyboard.insert_text(MARKUP)
    for key in ("Tab", " ", "Enter", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".reviews li")).to_have_text(
        re.compile(rf"dismissed ada .*20\d\d.*{re.escape(MARKUP)}Excluded")
    )
    expect(page.locator(".standing")).to_have_text("ReviewdismissedDecisionallow")
    photograph(page, "claim")
    (excluded_s,) = live.api.get("/v1/references/alpha").json()["excluded"]
    assert excluded_s == pytest.approx([2, 8], abs=0.3)
    page.get_by_role("link", name="alpha").click()
    expect(page.get_by_role("link", name=scan["query"])).to_be_visible()
    photograph(page, "reference")
    page.get_by_role("button", name="again").click()
    expect(page.get_by_text("All of it is claimed.")).to_be_visible()
    assert live.api.get("/v1/references/alpha").json()["excluded"] == []


def test_a_reference_is_added_labelled_searched_and_removed(visit, live, sequel):
    page = visit("/references")
    page.get_by_text("Add references").press("Enter")
    page.get_by_label("Owner").fill("Zoë's films")
    file = {"name": f"{MARKUP_NAME}.mp4", "mimeType": "video/mp4", "buffer": sequel.read_bytes()}
    page.get_by_label("Drop videos here").set_input_files(file)
    expect(page.get_by_text("It overlaps other references")).to_be_visible()
    expect(page.get_by_role("row").last).to_have_text(re.compile(r"gamma0:(03\.9|04\.[01]) – "))
    expect(page.locator(".tiles li")).to_have_count(4)
    expect(page.locator(".tiles img").first).to_have_js_property("naturalWidth", 256)
    photograph(page, "references")
    page.get_by_label("Search").fill("ZOE")
    expect(page.locator(".tiles a")).to_have_text([MARKUP_NAME])
    page.locator(".tiles a").click()
    page.get_by_label("Title").fill(MARKUP)
    page.get_by_label("Disabled").check()
    button(page, "Save").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    page.get_by_label("From", exact=True).fill("0:04")
    page.get_by_label("To", exact=True).fill("7,5")
    page.keyboard.press("Enter")
    expect(page.get_by_text("0:04.0 – 0:07.5")).to_be_visible()
    (stored,) = live.api.get("/v1/references", params={"disabled": True}).json()["references"]
    assert (stored["id"], stored["owner"], stored["excluded"]) == (MARKUP_NAME, "Zoë's films", [[4, 7.5]])
    button(page, "Remove from the index").click()
    expect(page.locator(".tiles li")).to_have_count(3)


def test_no_page_is_wider_than_a_phone(visit, live, inset_upload):
    scan = live.scan(inset_upload, "x" * 200)
    for path, last in {
        "/": ".axis",
        "/scans": "table",
        f"/scans/{scan['id']}": ".bars",
        f"/claims/{scan['claims'][0]['id']}": "video",
        "/references/alpha": "table",
    }.items():
        page = visit(path)
        page.set_viewport_size({"width": 390, "height": 800})
        expect(page.locator(last).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 390, path
        photograph(page, f"phone-{last.strip('.')}")


def test_a_page_of_another_origin_reads_and_changes_nothing_but_may_link(browser, live):
    class Blank(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("content-type", "text/html")
            self.end_headers()
            self.wfile.write(f"<a href='{live.address}/references'>See this</a>".encode())

    attempts = """async (address) => {
        const body = new FormData();
        body.append("file", new Blob(["x"]), "forged.mp4");
        const picture = Object.assign(new Image(), { src: `${address}/v1/previews/beta` });
        const outcomes = await Promise.allSettled([
            fetch(`${address}/v1/references`, { credentials: "include" }),
            fetch(`${address}/v1/references/beta`, { method: "DELETE", credentials: "include" }),
            fetch(`${address}/v1/scans`, { method: "POST", mode: "no-cors", credentials: "include", body }),
            picture.decode(),
        ]);
        return outcomes.map((outcome) => outcome.status);
    }"""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Blank) as server, browser.new_context() as context:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        context.request.post(f"{live.address}/v1/session", data={"token": live.secrets["ada"]})
        page = context.new_page()
        page.goto(live.address.replace("127.0.0.1", "rebound.test"))
        expect(page.get_by_label("Token")).to_be_visible()
        for host in ("127.0.0.1", "rebound.test"):
            page.goto(f"http://{host}:{server.server_port}")
            assert page.evaluate(attempts, live.address) == ["rejected"] * 4
            page.get_by_role("link").click()
            expect(page.get_by_role("link", name="beta")).to_be_visible()
        server.shutdown()
    assert "forged.mp4" not in live.api.get("/v1/scans").text


def test_the_report_is_one_file_that_plays_the_same_evidence(browser, live, inset_upload, tmp_path):
    index, report, broken = (
        live.process.state.with_name("index"),
        tmp_path / "report.html",
        tmp_path / "b.mp4",
    )
    broken.write_text("These are no pictures.")
    command = [sys.executable, "-m", "ccdd.cli", "scan", index, inset_upload, broken, "--report"]
    assert subprocess.run([*command, broken], capture_output=True).returncode == 2
    assert subprocess.run([*command, report], capture_output=True).returncode == 1
    assert not any(str(path.parent) in report.read_text() for path in (inset_upload, broken))
    with watched_page(browser, report.as_uri(), offline=True) as page:
        page.goto(report.as_uri())
        expect(page.get_by_role("heading", level=2)).to_have_text(
            [f"{inset_upload.name} match", "b.mp4 unreadable"]
        )
        expect(page.locator(".sides")).to_contain_text(MARKUP)
        assert_scrubs_in_step(page)
        photograph(page, "report")
