"""A page's form, filled in and sent as a browser would."""

from html.parser import HTMLParser


class Tab(HTMLParser):
    """The form on a page that carries a baseline."""

    def __init__(self, client, address, response=None):
        super().__init__()
        self.client, self.address = client, address
        self.response = response or client.get(address)
        self.text, self.forms, self.inside = self.response.text, [], None
        self.feed(self.text)
        self.values = next((each for each in self.forms if any("baseline" in name for name in each)), None)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        name, value = attrs.get("name"), attrs.get("value")
        if tag == "form":
            self.forms.append({})
        elif tag == "option" and self.inside:
            if "selected" in attrs or not self.forms[-1][self.inside]:
                self.forms[-1][self.inside] = [value]
        elif not name or not self.forms or "disabled" in attrs or "__prefix__" in name:
            pass
        elif tag in ("select", "textarea"):
            self.inside, self.forms[-1][name] = name, [] if tag == "select" else [""]
        elif tag == "input" and attrs.get("type") in ("checkbox", "radio"):
            if "checked" in attrs:
                self.forms[-1].setdefault(name, []).append(value or "on")
        elif tag == "input":
            self.forms[-1][name] = [(value or "").replace("\n", "")]

    def handle_data(self, data):
        if self.inside and self.lasttag == "textarea":
            self.forms[-1][self.inside] = [data.removeprefix("\n").replace("\n", "\r\n")]

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self.inside = None

    def save(self, changes=None, **more):
        """None unticks a box. Gives the page that answers."""
        values = self.values | (changes or {}) | more
        sent = {name: value for name, value in values.items() if value is not None}
        return Tab(self.client, self.address, self.client.post(self.address, sent))

    @property
    def refused(self):
        return "Someone else" in self.text
