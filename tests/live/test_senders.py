"""MQTT against a real Mosquitto, and webhooks against a server of the test's own."""

import base64
import http.server
import json
import re
import socket
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import replace

import jinja2
import pytest

from app import watch
from teachcam import UserError
from teachcam.live import headless
from teachcam.live.events import MAX_WAITING_EVENTS, Count, Event
from teachcam.live.outputs import event_output, mqtt, mqtt_connection, webhook
from teachcam.live.outputs.broker import Broker
from teachcam.live.outputs.mqtt import Mqtt
from teachcam.live.outputs.webhook import Webhook
from tests.mosquitto import PASSWORD, USER, Listener, Mosquitto, Relay, cut
from tests.passing_cube import REGIONS, STORY
from tests.support import put, result_at, wait_for

ONE_CUBE = (Count("", "cube", "", 1, 1, 0),)


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(mqtt_connection, "RETRY_SECONDS", (0.05,))
    monkeypatch.setattr(webhook, "RETRY_SECONDS", 0.01)
    monkeypatch.setattr(webhook, "FEW_RETRIES", (0.01,) * len(webhook.FEW_RETRIES))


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
    counts = tuple(Count(name, name, "", 1, number, 9) for number, name in enumerate(names))
    with Listener(broker) as listener:
        with running(Mqtt(Broker.parse(f"{broker.url}/shed/door"))) as output:
            output.offer(news(7, "a/#", counts))
        wait_for(lambda: listener.on("shed/door/status") == ["online", "offline"])
    (event,) = listener.json_on("shed/door/events")
    assert event.pop("event_id") and event == {"event": "appear", "time": 1.5, "label": "a/#", "id": 7}
    ours = r"shed/door/(status|camera|events|counts)|homeassistant/(\w*sensor|event)/[a-z0-9_]+/[a-z0-9_]+/config"
    assert all(re.fullmatch(ours, topic) for topic, _ in listener.messages) and not output.error

    state = listener.json_on("shed/door/counts")[-1]
    sensors = [json.loads(payload) for topic, payload in listener.messages if "/sensor/" in topic]
    shown = {each["name"]: jinja2.Template(each["value_template"]).render(value_json=state) for each in sensors}
    assert [shown[f"{name} {name} total"] for name in names] == list("012345") and shown["# # now"] == "1"
    assert len({sensor["unique_id"] for sensor in sensors}) == 18 and shown["# # exits"] == "9"


def test_a_broker_that_is_down_is_named_and_then_gets_what_waited(broker):
    with running(Mqtt(Broker.parse(broker.url))) as output:
        output.offer(news(0, counts=ONE_CUBE))
        wait_for(lambda: output.sent)
        broker.stop()
        wait_for(lambda: f"127.0.0.1:{broker.port} cannot be reached (" in output.trouble)
        for number in range(MAX_WAITING_EVENTS + 50):
            output.offer(news(number, counts=ONE_CUBE))
        assert output.dropped in (49, 50) and not output.is_behind
        broker.start()
        wait_for(lambda: output.unsent == output.dropped and not output.trouble)
        with Listener(broker) as late:  # the new broker knew nothing, so these were sent again
            wait_for(lambda: late.on("teachcam/status") == ["online"] and len(late.messages) == 8)
    assert f"{output.dropped} events were not delivered" in output.error


def test_a_broker_that_never_answers_is_named(monkeypatch):
    monkeypatch.setattr(mqtt, "SLOW_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        with running(Mqtt(Broker.parse(f"127.0.0.1:{silent.getsockname()[1]}"))) as output:
            output.offer(news(1))
            wait_for(lambda: "does not answer" in output.trouble)
        assert "1 events were not delivered" in output.error


def test_the_status_is_online_after_a_blip_and_no_will_comes_later(broker):
    with Listener(broker) as listener, Relay(broker) as relay, running(Mqtt(Broker.parse(relay.url))) as output:
        wait_for(lambda: listener.latest("teachcam/status") == "online")
        near, far = relay.links[0]
        cut(near)
        output.offer(news(1))
        wait_for(lambda: listener.on("teachcam/status").count("online") > 1)
        heard = listener.on("teachcam/status")
        cut(far)
        output.offer(news(2))
        wait_for(lambda: 2 in [event["id"] for event in listener.json_on("teachcam/events")])
        assert listener.on("teachcam/status") == heard and heard[-1] == "online"


def test_two_on_one_topic_keep_their_connections_and_the_end_of_one_is_answered(broker):
    """The will of a run before a power cut comes in the same way."""
    with Listener(broker) as listener, Relay(broker) as relay, running(Mqtt(Broker.parse(relay.url))):
        wait_for(lambda: listener.on("teachcam/status") == ["online"])
        with running(Mqtt(Broker.parse(relay.url))):
            wait_for(lambda: listener.on("teachcam/status") == ["online"] * 2)
        wait_for(lambda: listener.on("teachcam/status")[2:] == ["offline", "online"])
        assert len(relay.links) == 2


def test_a_dead_camera_makes_the_sensors_unavailable_until_it_is_back(broker, monkeypatch):
    def is_available():
        sensors = [json.loads(payload) for topic, payload in listener.messages if "/sensor/" in topic]
        needs = [need["topic"] for sensor in sensors for need in sensor["availability"]]
        return needs and all(listener.latest(topic) == "online" for topic in needs)

    with Listener(broker) as listener, running(Mqtt(Broker.parse(broker.url))) as output:
        wait_for(lambda: listener.on("teachcam/status"))
        assert not listener.on("teachcam/counts")  # zeros would be taken for a reset
        for seconds, is_well in ((60, True), (0, False), (60, True)):
            monkeypatch.setattr(mqtt, "BLIND_SECONDS", seconds)
            output.offer(replace(result_at(0), counts=ONE_CUBE))
            wait_for(lambda is_well=is_well: bool(is_available()) == is_well)
        assert listener.on("teachcam/status") == ["online"]


@pytest.mark.parametrize(("allowed", "denied"), [("other/#", "teachcam/events"), ("teachcam/#", "homeassistant/")])
def test_a_denied_topic_is_named_and_only_lost_events_are_a_failure(allowed, denied, broker, tmp_path):
    rights = put(tmp_path / "strict" / "rights", f"user {USER}\ntopic write {allowed}\n")
    with Mosquitto(rights.parent, f"acl_file {rights}") as strict, running(Mqtt(Broker.parse(strict.url))) as output:
        output.offer(news(1))
        wait_for(lambda: output.handled)
        assert f"denies the topic {denied}" in output.trouble
    assert ("1 events were not delivered" in output.error) == bool(output.error) == (allowed == "other/#")


@pytest.mark.parametrize("old_answer", [b"\x20\x02\x00\x01", b"\x20\x02\x00\x02", b""])
def test_a_broker_that_knows_no_mqtt_5_gets_the_events(old_answer, broker):
    with Listener(broker) as listener, Relay(broker, old_answer) as relay:
        with running(Mqtt(Broker.parse(relay.url))) as output:
            output.offer(news(1))
        wait_for(lambda: listener.on("teachcam/events"))
    assert not output.error


def test_a_wrong_password_is_named_and_not_shown(broker):
    wrong = Broker.parse(broker.url.replace("@", ":hunter2@"))
    with running(Mqtt(wrong)) as output:
        wait_for(lambda: "Not authorized" in output.trouble)
    assert "hunter2" not in f"{output.trouble} {output.failure_message} {wrong} {wrong.url_without_password}"
    assert Broker.parse(broker.url.replace("@", ":s3cret%2Fpa@ss@")).password == PASSWORD


@pytest.mark.parametrize("kind", [Broker.parse, Webhook])
@pytest.mark.parametrize("url", ["ftp://u:hunter2@h", "{}://u:hunter2@x/y@h", "{}://u:hunter2@", "{}://u:hunter2@h:x"])
def test_a_bad_address_is_explained_and_not_repeated(kind, url):
    with pytest.raises(UserError, match="looks like") as raised:
        kind(url.format("http" if kind is Webhook else "mqtt"))
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("password", ["hunter2/x", "hunter2#x", "hunter@2"])
def test_a_brokers_password_is_read_as_typed(password):
    assert Broker.parse(f"mqtt://u:{password}@h/cam") == Broker("mqtt", "h", 1883, "cam", "u", password)


def test_a_wildcard_is_no_topic():
    with pytest.raises(UserError):
        Broker.parse("mqtt://host/a/+")


class Hook(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], body["id"]))
        self.server.event_ids.append(body["event_id"])
        time.sleep(self.server.delay)
        status = self.server.statuses.pop(0)
        if status == "trickles":
            with suppress(OSError):
                self.wfile.write(b"HTTP/1.1 200 OK\r\nX: ")
                for _ in range(2000):
                    self.wfile.write(b"x")
                    time.sleep(0.02)
            self.server.hang_ups += 1
        elif status:  # or it hangs up
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with http.server.HTTPServer(("127.0.0.1", 0), Hook) as server:
        server.requests, server.url = [], f"http://me:hunter2@127.0.0.1:{server.server_port}/töken?key=k"
        server.event_ids, server.delay, server.hang_ups = [], 0, 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def hook():
    with serving() as server:
        yield server


def test_a_webhook_gets_each_event_in_order_through_passing_faults(hook):
    hook.statuses = [200, None, 503, 500, 204, 200]
    with running(Webhook(hook.url)) as output:
        for number in range(3):
            output.offer(news(number))
        wait_for(lambda: output.sent == 3)
    login = f"Basic {base64.b64encode(b'me:hunter2').decode()}"
    assert hook.requests == [("/t%C3%B6ken?key=k", login, number) for number in (0, 1, 1, 1, 1, 2)]
    assert len(set(hook.event_ids)) == 3 and not output.error


@pytest.mark.parametrize("status", [302, 404])
def test_a_refusal_is_named_without_the_address_and_holds_nothing_up(status, hook):
    hook.statuses = [status, status]
    with running(Webhook(hook.url)) as output:
        output.offer(news(1))
        output.offer(news(2))
    assert [number for *_, number in hook.requests] == [1, 2]
    assert "2 events were not delivered" in output.error and f"status {status}" in output.error
    assert not re.search("hunter2|ken|key", output.failure_message)


@pytest.mark.parametrize("answer", [500, "trickles"])
def test_an_event_that_the_server_cannot_take_is_tried_a_few_times_and_the_next_arrives(answer, hook, monkeypatch):
    hook.statuses = [answer] * 4 + [200]
    monkeypatch.setattr(webhook, "REQUEST_SECONDS", 0.3 if answer == "trickles" else 60)
    with running(Webhook(hook.url)) as output:
        output.offer(news(1))
        wait_for(lambda: output.handled)
        monkeypatch.setattr(webhook, "REQUEST_SECONDS", 60)
        output.offer(news(2))
        wait_for(lambda: output.sent)
    assert [number for *_, number in hook.requests] == [1, 1, 1, 1, 2] and "1 events were not" in output.error


def test_a_request_under_way_is_given_up_on_closing(hook, monkeypatch):
    hook.statuses = ["trickles"]
    monkeypatch.setattr(webhook, "REQUEST_SECONDS", 600)
    monkeypatch.setattr(event_output, "CLOSING_SECONDS", 0.1)
    with running(Webhook(hook.url)) as output:
        output.offer(news(1))
        wait_for(lambda: hook.requests)
    assert "does not answer in time" in output.error and wait_for(lambda: hook.hang_ups)


def test_a_video_waits_for_a_slow_server_to_take_each_event_once(hook, passing_video, monkeypatch):
    hook.statuses, hook.delay = [200] * len(STORY), 0.3
    monkeypatch.setattr(event_output, "CLOSING_SECONDS", 0)
    monkeypatch.setattr(headless, "PATIENCE_SECONDS", 0.1)
    watch.main(["--source", str(passing_video), *REGIONS, "--webhook", hook.url])
    assert len(hook.event_ids) == len(set(hook.event_ids)) == len(STORY)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "hook.invalid"])
def test_only_another_machine_is_reached_through_the_proxy(host, hook, monkeypatch):
    with serving() as proxy:
        hook.statuses, proxy.statuses = [200], [200]
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.server_port}")
        monkeypatch.setenv("no_proxy", "")
        with running(Webhook(hook.url.replace("127.0.0.1", host))) as output:
            output.offer(news(1))
    assert output.sent == 1 and bool(proxy.requests) == (host == "hook.invalid") != bool(hook.requests)
