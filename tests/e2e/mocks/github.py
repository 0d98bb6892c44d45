"""The part of GitHub's REST API that Helix uses, for one repository. Point `GITHUB_API_URL` at `url`."""

import re

from .web import Answer, HangUp, MockServer

PAGE_SIZE = 2


def invalid(message):
    return Answer({"message": "Validation Failed", "errors": [{"code": "custom", "message": message}]}, 422)


class MockGitHub(MockServer):
    """`after_create` is what follows a new pull request: "answer", "hang_up", "stall" or "error"."""

    def __init__(self, repo="acme/shop", *, token="test-token", default_branch="main", after_create="answer"):
        self.repo, self.token, self.default_branch = repo, token, default_branch
        self.after_create = after_create
        self.issues = {}
        self.pulls = []  # as posted, with a `number`
        super().__init__()

    @property
    def env(self):
        return {"GITHUB_API_URL": self.url, "GITHUB_TOKEN": self.token}

    def add_issue(self, number, title, body=None, comments=()):
        self.issues[number] = {"title": title, "body": body, "comments": list(comments)}

    def answer(self, received):
        if "user-agent" not in received.headers:
            return Answer({"message": "A User-Agent header is required"}, 403)
        path = received.path.removeprefix(f"/repos/{self.repo}")
        issue = re.fullmatch(r"/issues/(\d+)(/comments)?", path)
        if received.headers.get("authorization") == f"Bearer {self.token}":
            if path == "":
                return {"default_branch": self.default_branch}
            if path == "/pulls":
                return (
                    self._create(received.json()) if received.method == "POST" else self._list(received.query)
                )
            if issue and int(issue[1]) in self.issues:
                return self._comments(int(issue[1]), received) if issue[2] else self._issue(int(issue[1]))
        return Answer({"message": "Not Found"}, 404)

    def _issue(self, number):
        issue = self.issues[number]
        link = f"{self.url}/{self.repo}/issues/{number}"
        return {
            "title": issue["title"],
            "body": issue["body"],
            "html_url": link,
            "user": {"login": "reporter"},
        }

    def _comments(self, number, received):
        page = int(received.query.get("page", 1))
        rest = self.issues[number]["comments"][(page - 1) * PAGE_SIZE :]
        link = (
            {"Link": f'<{self.url}{received.path}?page={page + 1}>; rel="next"'} if rest[PAGE_SIZE:] else {}
        )
        return Answer(
            [{"body": text, "user": {"login": "commenter"}} for text in rest[:PAGE_SIZE]], headers=link
        )

    def _shown(self, pull):
        link = f"{self.url}/{self.repo}/pull/{pull['number']}"
        return {"number": pull["number"], "html_url": link, "head": {"ref": pull["head"]}}

    def _list(self, query):
        branch = query["head"].removeprefix(self.repo.split("/")[0] + ":")
        return [self._shown(pull) for pull in self.pulls if pull["head"] == branch]

    def _create(self, pull):
        if not (pull.get("title") and pull.get("head") and pull.get("base")) or len(pull["body"]) > 65536:
            return invalid("a field is missing or too long")
        if any(other["head"] == pull["head"] for other in self.pulls):
            return invalid(f"A pull request already exists for {pull['head']}.")
        self.pulls.append(pull := {**pull, "number": 100 + len(self.pulls)})
        if self.after_create == "hang_up":
            raise HangUp
        if self.after_create == "stall":
            self.stall()
        return Answer("Bad Gateway", 502) if self.after_create == "error" else Answer(self._shown(pull), 201)
