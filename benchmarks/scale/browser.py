"""Asks a running console for what a browser would."""

import time
from typing import Any

import requests


class Browser:
    """One person's. Static files are taken to be in its cache."""

    def __init__(self, address: str, user: str, password: str) -> None:
        self.address = address
        self.session = requests.Session()
        self.session.trust_env = False
        self.requests: list[str] = []
        self.errors: list[str] = []
        self.ask("GET", "/login/")
        self.ask("POST", "/login/", data={"username": user, "password": password})

    def visit(self, *paths: str) -> float:
        """The seconds until each has come in turn."""
        start = time.perf_counter()
        for path in paths:
            self.ask("GET", path)
        return time.perf_counter() - start

    def ask(self, method: str, path: str, **body: Any) -> str:
        """The answer's text. An error is noted, and has none."""
        headers = {"X-CSRFToken": self.session.cookies.get("csrftoken")}
        self.requests.append(path)
        try:
            answer = self.session.request(method, self.address + path, headers=headers, timeout=120, **body)
            answer.raise_for_status()
            if "/login/?next=" in answer.url:
                raise requests.HTTPError("not logged in")
        except requests.RequestException as error:
            self.errors.append(f"{method} {path}: {error}")
            return ""
        return answer.text
