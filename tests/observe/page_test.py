"""The live page, in headless Chromium."""

import unittest
from urllib.parse import quote

from browser import Browser
from running_server import eventually
from specimen import start_specimen

MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>&amp;'


class Page(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def setUp(self):
        self.shop = start_specimen()
        self.addCleanup(self.shop.__exit__)
        self.addCleanup(self.browser.call, "Page.navigate", url="about:blank")
        self.browser.events.clear()
        self.browser.call("Page.navigate", url=self.shop.url + "/debug")
        self.browser.wait_for("#status", "Live")

    def tearDown(self):
        events = self.browser.events
        self.assertEqual([one for one in events if one["method"] in ("Runtime.exceptionThrown", "Log.entryAdded")], [])
        loaded = {one["params"]["request"]["url"] for one in events if one["method"] == "Network.requestWillBeSent"}
        self.assertIn(self.shop.url + "/debug/main.js", loaded)
        self.assertEqual([url for url in loaded if not url.startswith((self.shop.url + "/debug", "data:"))], [])

    def hold(self, target):
        self.addCleanup(self.shop.connect(f"GET {target} HTTP/1.1\r\nHost: a\r\n\r\n".encode()).close)

    def test_the_tree_groups_tasks_and_opens_their_stacks(self):
        self.browser.wait_for(".row", "packer× 200suspendedmain")
        self.assertEqual(self.browser.texts(".stack"), [])
        self.browser.click(".title", "packer")
        self.assertRegex(self.browser.texts(".stack")[0], r"next_order.*specimen.cpp:\d+pack_orders.*specimen.cpp:\d+")
        self.assertNotIn("http::connection", self.browser.texts(".title"))
        self.browser.click("#internals")
        self.assertIn("http::connection", self.browser.texts(".title"))
        self.browser.click(".fold[aria-expanded]")
        self.assertEqual(self.browser.texts(".title"), ["runtime"])

    def test_the_filter_keeps_matching_tasks_and_their_ancestors(self):
        self.browser.click("#filter")
        self.browser.call("Input.insertText", text="USER=ada")
        self.browser.wait_for(".title", "packer", present=False)
        self.assertEqual(self.browser.texts(".title"),
                         ["runtime", "owned_scope", "open_shop", "price feed", "ask_supplier"])

    def test_a_name_with_markup_is_shown_as_text_in_every_view(self):
        self.browser.click("nav a", "timeline")
        self.browser.click("#record")
        self.browser.wait_for("#record", "Stop")
        self.hold("/named?name=" + quote(MARKUP))
        self.browser.wait_for("#timeline td", MARKUP[:47])
        self.browser.click("nav a", "Tasks")
        self.browser.click(".title", MARKUP)
        self.browser.wait_for(".members", "user=" + MARKUP)
        self.assertEqual(self.browser.evaluate("document.querySelectorAll('img, b').length"), 0)
        self.assertEqual(self.browser.evaluate("document.title"), "heddle inspector")

    def test_each_dispatcher_shows_its_queue(self):
        self.assertEqual(self.browser.texts(".card h3 span"),
                         ["main", "heddle-loop-0", "heddle-loop-1", "heddle-cpu", "heddle-block"])
        self.hold("/checkout?work=600000")
        self.browser.wait_for(".card:nth-child(4)", "active1")
        self.browser.wait_for(".row", "GET /checkout")
        self.browser.wait_for(".row", "activeheddle-cpu")

    def test_it_says_who_blocks_a_loop(self):
        self.browser.click("#pause")
        self.hold("/report")
        self.addCleanup(self.shop.get, "/release")
        eventually(lambda: "GET /report" in self.shop.log(), "the stall is warned of")
        self.browser.click("#pause")
        self.browser.wait_for(".alert", "by GET /report")
        self.assertEqual(len(self.browser.texts(".card.blocked")), 1)

    def test_the_timeline_shows_a_request_crossing_threads(self):
        self.browser.click("nav a", "timeline")
        self.browser.click("#record")
        self.browser.wait_for("#record", "Stop")
        self.shop.get("/checkout", {"X-Request-Id": "order-1"})
        self.shop.get("/checkout", {"X-Request-Id": "order-2"})
        self.browser.wait_for("#timeline .caption", "order-2")
        self.browser.click("#requests button", "order-1")
        self.browser.wait_for("#timeline .caption", "order-1")
        self.assertRegex(" ".join(self.browser.texts(".lane")), "heddle-loop-.*heddle-block-.*heddle-cpu-")
        self.assertIn("waiting for a timer", " ".join(self.browser.texts(".bar.suspended")))
        self.assertTrue(self.browser.texts(".bar.resuming"))
        self.assertGreaterEqual(len(self.browser.texts(".arrow")), 4)
        self.browser.click("#record")
        self.browser.wait_for("#record", "Record")

    def test_a_recorded_loop_is_stepped_through(self):
        self.browser.click("nav a", "Event loop")
        for _ in range(4):
            self.browser.click("#step")
        self.assertEqual(self.browser.texts("#output li"), ["start", "end"])
        self.assertEqual(self.browser.texts("#queue-timers .chip"), ["timer 1 · 10 mstimer"])
        while not self.browser.texts("#running .chip"):
            self.browser.click("#step")
        self.assertEqual(self.browser.texts("#phases [aria-current=true] span"), ["timers"])
        self.assertEqual(self.browser.texts("#running .chip"), ["timer 1 · 10 mstimer"])
        self.assertEqual(self.browser.texts("#queue-timers .chip"), [])

        self.browser.evaluate("recording.selectedIndex = 1; recording.dispatchEvent(new Event('change'))")
        for _ in range(8):
            self.browser.call("Input.dispatchKeyEvent", type="keyDown", key="ArrowRight")
        queues = ("next_ticks", "microtasks", "timers", "immediates")
        self.assertEqual([len(self.browser.texts(f"#queue-{name} .chip")) for name in queues], [1, 2, 1, 1])


if __name__ == "__main__":
    unittest.main()
