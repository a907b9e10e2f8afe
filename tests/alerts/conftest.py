import datetime as dt
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from django.utils import timezone

from apps.alerts import incidents
from apps.alerts.delivery.dispatcher import send_due
from apps.alerts.models import Channel
from apps.runs.models import Run


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.status == 200:
            self.server.received.append(body)
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *args):
        pass


@pytest.fixture
def hook(db):
    """A channel, and the loopback server behind it."""
    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        server.status, server.received = 200, []
        Channel.objects.create(name="on-call", url=f"http://127.0.0.1:{server.server_port}/?token=hush")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def heard(hook):
    def since_last_time():
        later = timezone.now() + dt.timedelta(minutes=2)
        incidents.review(later, Run.objects.unfinished_table_dates)
        send_due(later)
        news = [(body["event"], body["table"].removeprefix("shop.")) for body in hook.received]
        hook.received.clear()
        return news

    return since_last_time
