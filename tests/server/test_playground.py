"""The playground and the autocomplete example, in a real browser against the real server."""

import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from ngramstore import Store
from tests.corpora import HARBOUR, ROOT
from tests.servers import missing

PETS = ["a dog is barking"] * 3 + ["a dog is asleep", "a cat is asleep"]
MARKUP = ["<script>document.title='run'</script>", "<img/src=x/onerror=document.title='run'>"]
HOSTILE = " ".join(MARKUP)
TOKEN = "open-sesame"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not program:
        missing("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        yield page
        assert not faults


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    path = tmp_path_factory.mktemp("playground") / "models.db"
    with Store(path) as store:
        store.model(create=True).learn_many(PETS)
        store.model("harbour", create=True).ingest(HARBOUR)
        store.model("long", create=True).learn(" ".join(map(str, range(70))))
        store.model("letters", create=True, tokenizer="chars").learn_many(PETS)
        store.model("<b>x</b>/?", create=True, tokenizer="whitespace").learn(HOSTILE, name=MARKUP[1].replace("/", " "))
        yield store, path


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Another origin, for the example."""
    folder = tmp_path_factory.mktemp("site")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as site:
        threading.Thread(target=site.serve_forever).start()
        yield folder, f"http://127.0.0.1:{site.server_port}"
        site.shutdown()


@pytest.fixture(scope="module")
def server(browser, store, site, serve_for_module):
    return serve_for_module(store[1], "--allow-writes", "--time-limit", 60, "--cors", site[1])


def visit(page, server, **state):
    page.goto(f"{server.url}/#{urlencode(state)}")


def press(page, name):
    page.get_by_role("button", name=name).click()


def settle(page):
    expect(page.locator("main")).to_be_visible()
    expect(page.locator("[aria-busy]")).to_have_count(0)


def expect_bars(page, shares):
    expect(page.locator("#bars .word")).to_have_text(list(shares))
    expect(page.locator("#bars .share")).to_have_text(list(shares.values()))


def test_bars_follow_the_text_the_temperature_and_the_smoothing(page, server):
    page.emulate_media(reduced_motion="reduce")
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    visit(page, server)
    page.get_by_label("Start a sentence").press_sequentially("a dog is")
    expect_bars(page, {"barking": "75%", "asleep": "25%"})
    expect(page.locator("#context")).to_contain_text("a dog is, seen 4 times")
    longer, shorter = (bar.bounding_box()["width"] for bar in page.locator(".fill").all())
    assert longer / shorter == pytest.approx(3, rel=0.02)

    page.get_by_label("Temperature").first.fill("0.5")
    expect_bars(page, {"barking": "90%", "asleep": "10%"})
    page.get_by_label("Temperature").first.press("Home")
    expect_bars(page, {"barking": "100%"})
    page.get_by_label("Temperature").first.fill("1")
    page.get_by_label("Smoothing").select_option("kneser-ney")
    expect(page.locator("#bars")).to_contain_text("cat")
    assert all(url.startswith(server.url + "/") for url in asked)


def test_a_completion_is_taken_by_keyboard(page, server):
    visit(page, server, text="🐶 a dog is BA")
    expect(page.locator("#completions .word")).to_have_text(["barking"])
    page.locator("#text").press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#text")).to_have_value("🐶 a dog is barking ")
    page.keyboard.type("zz")
    expect(page.locator("#completions")).to_have_text("No known word fits here.")


WHEELS = """async (steps) => {
  const wheels = [];
  for (let place = 0; place < steps; place++) {
    document.querySelectorAll("#steps button")[place].click();
    while (document.querySelector("[aria-busy]")) await new Promise((resolve) => setTimeout(resolve));
    const line = document.querySelector("#slices").getBoundingClientRect();
    const [slice, point] = [".slice.chosen", "#point"].map((name) => document.querySelector(name));
    const along = (box) => [box.left, box.right].map((x) => (x - line.left) / line.width);
    wheels.push([slice.textContent, along(slice.getBoundingClientRect()), along(point.getBoundingClientRect())]);
  }
  return wheels;
}"""


@pytest.mark.parametrize(
    ("name", "smoothing", "temperature"),
    [("harbour", "none", 1), ("harbour", "kneser-ney", 1.2), ("default", "softmax", 2), ("letters", "none", 1)],
)
def test_the_point_falls_in_the_slice_of_the_word_that_was_drawn(page, server, store, name, smoothing, temperature):
    options = {"smoothing": smoothing, "temperature": temperature, "seed": 5}
    [sentence] = store[0].model(name).explain(top_k=10**9, max_tokens=5, **options)
    steps = sentence.steps
    if smoothing == "kneser-ney":
        assert any(step.word not in [each.word for each in step.candidates] for step in steps)
    page.emulate_media(reduced_motion="reduce")
    visit(page, server, model=name, spins=4, **options)
    press(page, "Spin one word")
    expect(page.locator("#steps button")).to_have_count(len(steps))
    for step, (label, (left, right), point) in zip(steps, page.evaluate(WHEELS, len(steps)), strict=True):
        [draw] = step.draws
        assert label == {"</s>": "⟨end⟩", "<space>": "␣"}.get(step.word, step.word)
        assert (right - left, sum(point) / 2) == pytest.approx((step.probability, draw), abs=1e-4)
        assert left - 1e-4 <= draw <= right + 1e-4


def test_finishing_gives_the_seeds_sentence_and_stops_one_that_goes_on(page, server, store):
    visit(page, server, model="harbour", text="The", seed=3)
    press(page, "Finish the sentence")
    expect(page.locator("#sentence")).to_have_text(store[0].model("harbour").generate("The", seed=3, top_k=10**9))
    press(page, "Spin a new sentence")
    expect(page.locator("#steps button")).to_have_count(1)
    visit(page, server, model="long", spins=1000)
    expect(page.locator("#sentence")).to_have_text(" ".join(map(str, range(60))) + " …")
    expect(page.locator("#roulette")).to_contain_text("stops after 60 spins")


def test_a_link_shows_the_same_page(page, server):
    visit(page, server, model="harbour")
    page.locator("#text").fill("The")
    page.locator("#score").fill("The baker & the sea")
    page.locator("#search").fill("the * of")
    page.locator("#temperature").fill("1.4")
    page.locator("#text").press("Enter")
    settle(page)
    press(page, "Spin one word")
    expect(page.locator("#steps button")).to_have_count(2)
    page.locator("#steps button").first.click()
    expect(page).to_have_url(re.compile("shown=1"))
    settle(page)
    other = page.context.new_page()
    other.goto(page.url)
    settle(other)
    assert "The point fell at" in page.inner_text("main") == other.inner_text("main")
    press(page, "Start again")
    expect(page.locator("#point")).to_be_hidden()


def test_a_damaged_link_still_opens(page, server):
    visit(page, server, text="a", temperature="hot", spins=-3, seed="Infinity", smoothing="constructor")
    expect_bars(page, {"dog": "80%", "cat": "20%"})
    visit(page, server, model="gone")
    expect(page.locator("#connection")).to_contain_text("no model named “gone”")
    page.get_by_label("Model").first.select_option("default")
    expect_bars(page, {"a": "100%"})


def test_scores_and_searches(page, server):
    visit(page, server, score="a cat is barking", search="IS *")
    expect(page.locator("#tokens small")).to_have_text(["73.5%", "22.4%", "89.7%", "5.6%", "79.3%"])
    colours = page.locator("#tokens li").evaluate_all("(all) => all.map((li) => getComputedStyle(li).backgroundColor)")
    strengths = [float(colour.rstrip(")").split()[-1]) for colour in colours]
    assert sorted(range(5), key=strengths.__getitem__) == [2, 4, 0, 1, 3]
    page.locator("#smoothing").select_option("none")
    expect(page.locator("#tokens .impossible .word").first).to_have_text("barking")
    expect(page.locator("#total")).to_contain_text("no chance")
    assert sorted(page.locator("mark").all_inner_texts()) == ["is asleep"] * 2 + ["is barking"] * 3
    page.locator("#search").fill("parrot")
    expect(page.locator("#found")).to_have_text("The corpus does not have that.")


def test_learning_moves_the_bars_and_forgetting_moves_them_back(page, server, store):
    visit(page, server, text="a dog is")
    page.locator("#lesson").fill("a dog is hungry")
    page.keyboard.press("Enter")
    expect_bars(page, {"barking": "60%", "asleep": "20%", "hungry": "20%"})
    page.reload()
    press(page, "Forget: a dog is hungry")
    expect_bars(page, {"barking": "75%", "asleep": "25%"})
    expect(page.locator("#lessons li")).to_have_count(0)
    assert store[0].model().info().sources == len(PETS)


def test_markup_stays_text_and_fits_a_phone(page, server):
    page.set_viewport_size({"width": 340, "height": 700})
    visit(page, server, model="<b>x</b>/?", text=MARKUP[0], score=HOSTILE, search=MARKUP[1], seed=1, spins=1)
    for place in ("#bars", "#slices", "#steps", "#outcome", "#tokens", "mark"):
        expect(page.locator(place)).to_contain_text(MARKUP[1])
    page.locator("#text").fill("<scr")
    expect(page.locator("#completions")).to_contain_text(MARKUP[0])
    page.locator("#lesson").fill(HOSTILE)
    press(page, "Learn")
    expect(page.locator("#lessons")).to_contain_text(HOSTILE)
    assert page.locator("body script, body img, header b").count() == 0
    assert page.title() == "ngramstore playground"
    assert page.evaluate("document.documentElement.scrollWidth") == 340


def enter_token(page, token):
    page.locator("#token").fill(token)
    page.keyboard.press("Enter")


def test_a_token_opens_the_page_and_stays_out_of_addresses(page, serve, tmp_path):
    server, asked = serve(tmp_path / "new.db", "--allow-writes", token=TOKEN), []
    page.on("request", lambda request: asked.append(request.url))
    visit(page, server)
    expect(page.locator("#connection")).to_contain_text("needs its token")
    for wrong in ("wrong", "ключ"):
        enter_token(page, wrong)
        expect(page.locator("#token")).to_be_focused()
        expect(page.locator("#connection")).to_contain_text("not this server's token")
    enter_token(page, TOKEN)
    expect(page.locator("#connection")).to_contain_text("no model yet")
    server.post("learn", {"text": "hello"}, {"Authorization": f"Bearer {TOKEN}"})
    press(page, "Try again")
    expect_bars(page, {"hello": "100%"})
    assert TOKEN not in " ".join([*asked, page.url, page.content()])


def test_a_public_server_offers_less_and_a_stopped_one_leaves_no_stale_bars(page, serve, store):
    server = serve(store[1], "--public")
    visit(page, server, search="dog")
    expect_bars(page, {"a": "100%"})
    settle(page)
    expect(page.locator("#search")).to_be_disabled()
    expect(page.locator("#lesson")).to_be_disabled()
    expect(page.locator("#searching")).to_contain_text("does not show")
    expect(page.locator("main .error")).to_have_count(0)
    server.close()
    page.locator("#text").fill("a")
    expect(page.locator("#roulette .error")).to_contain_text("cannot be reached")
    expect(page.locator("#bars li, .slice")).to_have_count(0)


def test_the_autocomplete_example(page, server, site):
    folder, url = site
    example = (ROOT / "examples" / "autocomplete.html").read_text("utf-8")
    assert example.count("http://127.0.0.1:8000") == 1
    (folder / "index.html").write_text(example.replace("http://127.0.0.1:8000", server.url), "utf-8")
    page.goto(url)
    page.get_by_label("Type here").fill("🐶 a dog is ba")
    expect(page.locator("option")).to_have_text(["🐶 a dog is barking"])
