"""The web console in a real Chromium."""

import contextlib
import shutil

from harness import sign_in_code

PHONE = {"viewport": {"width": 390, "height": 780}, "is_mobile": True, "has_touch": True}
DESK = {"viewport": {"width": 1360, "height": 860}}
PATIENCE_MS = 60_000


@contextlib.contextmanager
def chromium():
    # Imported here, so that only the browser tests pay for it.
    from playwright.sync_api import expect, sync_playwright

    path = shutil.which("chromium")
    assert path, "chromium is not on the PATH"
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])
        yield browser
        browser.close()


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def link(scope, name):
    return scope.get_by_role("link", name=name, exact=True)


def region(scope, name):
    return scope.get_by_role("region", name=name)


def fill(scope, **fields):
    """Fills fields by their labels, in which `_` stands for a space."""
    for label, text in fields.items():
        scope.get_by_label(label.replace("_", " "), exact=True).fill(text)


def downloaded(page, control):
    """The name and the text of the file that a click saves."""
    with page.expect_download() as saving:
        control.click()
    return saving.value.suggested_filename, saving.value.path().read_text()


class Console:
    def __init__(self, browser, helix):
        self.browser, self.helix = browser, helix
        self.contexts, self.faults = [], []

    def visit(self, fragment="", **device):
        """A page in a browser profile of its own, which is not signed in."""
        url = self.helix.api.url
        context = self.browser.new_context(**DESK | device)
        self.contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda error: self.faults.append(error.error.stack))
        context.on("dialog", lambda dialog: self.faults.append(f"a script said {dialog.message}"))
        context.on("response", lambda got: got.url.startswith(url) or self.faults.append(got.url))
        page = context.new_page()
        page.goto(f"{url}/{fragment}")
        return page

    def open(self, route="", token=None, **device):
        """A page that a sign-in link has signed the owner in to, or else the key `token`."""
        if token:
            page = self.visit(**device)
            fill(page, Key=token)
            button(page, "Sign in").click()
        else:
            page = self.visit(f"#link={sign_in_code(self.helix.api.token)}", **device)
        button(page, "Sign out").wait_for()
        if route:
            self.go(page, route)
        return page

    def go(self, page, route):
        page.goto(f"{self.helix.api.url}/#/{route}")

    def close(self):
        for context in self.contexts:
            context.close()
        assert not self.faults
