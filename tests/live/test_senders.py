"""MQTT against a real Mosquitto, and webhooks against a server of the test's own."""

import base64
import http.server
import json
import re
import socket
import threading
from contextlib import contextmanager
from dataclasses import replace

import pytest

from teachcam import UserError
from teachcam.live.events import MAX_WAITING_EVENTS, Count, Event
from teachcam.live.outputs import mqtt, webhook
from teachcam.live.outputs.broker import Broker
from teachcam.live.outputs.mqtt import Mqtt
from teachcam.live.outputs.webhook import Webhook
from tests.mosquitto import PASSWORD, Listener
from tests.support import result_at, wait_for


def news(number, label="cube", counts=()):
    return replace(result_at(0), events=(Event("appear", 1.5, label, number),), counts=counts)


@contextmanager
def running(output):
    output.start()
    try:
        yield output
    finally:
        output.stop()
        output.join()


def test_home_assistant_is_told_of_each_count_and_no_name_alters_a_topic(broker):
    names = ["a/b", "a+b", "#", "猫", "犬", "{{ 1/0 }}'"]
    counts = tuple(Count(name, name, "", 1, number) for number, name in enumerate(names))
    with Listener(broker) as listener:
        with running(Mqtt(Broker.parse(f"{broker.url}/shed/door"))) as output:
            output.offer(news(7, "a/#", counts))
        wait_for(lambda: listener.on("shed/door/status") == ["online", "offline"])
    assert listener.json_on("shed/door/events") == [{"event": "appear", "time": 1.5, "label": "a/#", "id": 7}]
    ours = r"shed/door/(status|events|counts)|homeassistant/(sensor|event)/[a-z0-9_]+/[a-z0-9_]+/config"
    assert all(re.fullmatch(ours, topic) for topic, _ in listener.messages) and not output.error

    jinja2, state = pytest.importorskip("jinja2"), listener.json_on("shed/door/counts")[-1]
    sensors = [json.loads(payload) for topic, payload in listener.messages if "/sensor/" in topic]
    shown = {each["name"]: jinja2.Template(each["value_template"]).render(value_json=state) for each in sensors}
    assert [shown[f"{name} {name} total"] for name in names] == list("012345") and shown["# # now"] == "1"
    assert len({sensor["unique_id"] for sensor in sensors}) == 12


def test_a_broker_that_is_down_is_named_and_then_gets_what_waited(broker):
    with running(Mqtt(Broker.parse(broker.url))) as output:
        output.offer(news(0, counts=(Count("", "cube", "", 1, 1),)))
        wait_for(lambda: output.sent)
        broker.stop()
        wait_for(lambda: f"127.0.0.1:{broker.port} cannot be reached (" in output.trouble)
        for number in range(MAX_WAITING_EVENTS + 50):
            output.offer(news(number, counts=output.counts))
        assert output.dropped in (49, 50) and not output.is_behind
        broker.start()
        wait_for(lambda: output.unsent == output.dropped and not output.trouble)
        with Listener(broker) as late:  # the new broker knew nothing, so these were sent again
            wait_for(lambda: late.on("teachcam/status") == ["online"] and len(late.messages) == 5)
    assert f"{output.dropped} events were not delivered" in output.error


def test_a_broker_that_never_answers_is_named(monkeypatch):
    monkeypatch.setattr(mqtt, "SLOW_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        with running(Mqtt(Broker.parse(f"127.0.0.1:{silent.getsockname()[1]}"))) as output:
            output.offer(news(1))
            wait_for(lambda: "does not answer" in output.trouble)
        assert "1 events were not delivered" in output.error


def test_a_wrong_password_is_named_and_not_shown(broker):
    wrong = Broker.parse(broker.url.replace("@", ":hunter2@"))
    with running(Mqtt(wrong)) as output:
        wait_for(lambda: "Not authorized" in output.trouble)
    assert "hunter2" not in f"{output.trouble} {output.failure_message} {wrong} {wrong.url_without_password}"
    assert Broker.parse(broker.url.replace("@", ":s3cret%2Fpa@ss@")).password == PASSWORD


@pytest.mark.parametrize("kind", [Broker.parse, Webhook])
@pytest.mark.parametrize(
    "url", ["ftp://u:hunter2@h", "{}://u:hunter2/x@h", "{}://u:hunter2#x@h", "{}://u:hunter2@", "{}://u:hunter2@h:x"]
)
def test_a_bad_address_is_explained_and_not_repeated(kind, url):
    with pytest.raises(UserError, match="looks like") as raised:
        kind(url.format("http" if kind is Webhook else "mqtt"))
    assert "hunter2" not in str(raised.value)


def test_a_wildcard_is_no_topic():
    with pytest.raises(UserError):
        Broker.parse("mqtt://host/a/+")


class Hook(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], body["id"]))
        if status := self.server.statuses.pop(0):  # or it hangs up
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hook(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(webhook, "RETRY_SECONDS", 0.01)
    with http.server.HTTPServer(("127.0.0.1", 0), Hook) as server:
        server.requests, server.url = [], f"http://me:hunter2@127.0.0.1:{server.server_port}/töken?key=k"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_webhook_gets_each_event_in_order_through_passing_faults(hook):
    hook.statuses = [200, None, 503, 204, 200]
    with running(Webhook(hook.url)) as output:
        for number in range(3):
            output.offer(news(number))
        wait_for(lambda: output.sent == 3)
    login = f"Basic {base64.b64encode(b'me:hunter2').decode()}"
    assert hook.requests == [("/t%C3%B6ken?key=k", login, number) for number in (0, 1, 1, 1, 2)] and not output.error


@pytest.mark.parametrize("status", [302, 404])
def test_a_refusal_is_named_without_the_address_and_holds_nothing_up(status, hook):
    hook.statuses = [status, status]
    with running(Webhook(hook.url)) as output:
        output.offer(news(1))
        output.offer(news(2))
    assert [number for *_, number in hook.requests] == [1, 2]
    assert "2 events were not delivered" in output.error and f"status {status}" in output.error
    assert not re.search("hunter2|ken|key", output.failure_message)
