import random
import re
from urllib.parse import quote, unquote, urlsplit

import pytest

from teachcam.system.addresses import Address, AddressError, looks_like_address, redact, redact_text


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("mqtt://good:Hunter@SECRET@host/cam", ("host", None, "good", "Hunter@SECRET", "/cam")),
        ("http://admin:Tulip#Quay@77@cam:81/live", ("cam", 81, "admin", "Tulip#Quay@77", "/live")),
        (" RTSP://admin:a/b?c: é@cam/1 ", ("cam", None, "admin", "a/b?c: é", "/1")),
        ("rtsp://admin:1234#5@cam", ("cam", None, "admin", "1234#5", "")),
        ("rtsp://me@example.com:pw@[fe80::1]:554/1", ("fe80::1", 554, "me@example.com", "pw", "/1")),
        ("rtsp://me:a%2Fb@c%25@cam", ("cam", None, "me", "a/b@c%", "")),
        ("rtsp://me:100%@cam", ("cam", None, "me", "100%", "")),
        ("rtsp://me:top%99@cam", ("cam", None, "me", "top%99", "")),
        ("rtsp://me:top%12@cam", ("cam", None, "me", "top%12", "")),
        ("http://host/snap/P@SECRET/ch1", ("host", None, "", "", "/snap/P@SECRET/ch1")),
        ("http://10.0.0.2:81/v?pwd=P@SECRET", ("10.0.0.2", 81, "", "", "/v?pwd=P@SECRET")),
        ("http://me:pw@[::1]/v?src=rtsp://a:b@cam", ("::1", None, "me", "pw", "/v?src=rtsp://a:b@cam")),
        ("udp://@:1234", ("", 1234, "", "", "")),
    ],
)
def test_an_address_is_read_as_typed(text, parts):
    address = Address.parse(text)
    assert (address.host, address.port, address.user, address.password, address.tail) == parts


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("rtsp://me:P@SECRET/x@cam/1", "two ways"),
        ("rtsp://me:P@SECRET/x@", "two ways"),
        ("rtsp://me:123/SECRET@cam/1", "two ways"),
        ("http://cam:81/snap/P@SECRET/ch1", "two ways"),
        ("rtsp://me:SECRET@", "no valid host"),
        ("rtsp://me:SECRET", "no valid host"),
        ("rtsp://me:SECRET@a..b", "no valid host"),
        ("rtsp://me:SECRET@cam:99999", "port"),
        ("rtsp:/me:SECRET@cam", "two slashes"),
        ("rtsp://me:SECRET@cam\nx", "line break"),
        pytest.param("rtsp://me:SECRET" + "@" * 9000, "longer than", id="long"),
    ],
)
def test_a_refusal_names_the_cause_and_not_the_address(text, cause):
    with pytest.raises(AddressError, match=cause) as raised:
        Address.parse(text)
    assert "SECRET" not in f"{raised.value} {redact(text)}"


def test_a_request_carries_a_secret_in_the_query_whole():
    assert Address.parse("http://cam/tö ken?pwd=a#b%&n=%41").target == "/t%C3%B6%20ken?pwd=a%23b%25&n=%41"
    assert Address.parse("http://cam/index.html#/live").url == "http://cam/index.html"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("rtsp://me:SECRET@cam:554/1", "rtsp://cam:554"),
        ("rtsp://[::1]/user=me_password=SECRET", "rtsp://[::1]"),
        ("me:SECRET@cam/1", "cam/…"),
        ("cam/1?user=me&pwd=SECRET", "cam/…"),
        ("10.0.0.2/SECRET/1", "10.0.0.2/…"),
        ("http//me:SECRET@cam", "…"),
    ],
)
def test_only_the_host_is_shown(text, shown):
    assert redact(text) == shown


@pytest.mark.parametrize("name", ["a@2x.png", r"C:\me@work\a.mp4", "C:/me@work", "door=0.5,0,0.5,1", "12:30.mp4", "0"])
def test_a_file_is_no_address(name):
    assert not looks_like_address(name) and redact(name) == name


@pytest.mark.parametrize(
    ("text", "template"),
    [
        ("http://cam:81/stream", "http://cam:81/stream"),
        ("rtsp://me:pw@cam/Streaming/Channels/101", "rtsp://USER:PASSWORD@cam/Streaming/Channels/101"),
        ("rtsp://cam/cam/realmonitor?channel=1&subtype=0", "rtsp://cam/cam/realmonitor?channel=1&subtype=0"),
        ("http://cam/snap/hunter/ch1", "http://cam/PATH"),
        ("http://cam/snap/1234/ch1", "http://cam/PATH"),
        ("http://cam/video?pwd=1", "http://cam/PATH"),
    ],
)
def test_a_template_keeps_only_a_path_of_well_known_words(text, template):
    assert Address.parse(text).template == template and Address.parse(text).has_secrets == (text != template)


def test_a_message_keeps_its_own_words():
    assert redact_text("'rtsp://me:a b@cam/1': refused. See @ 2.") == "'rtsp://cam': refused. See @ 2."


def test_no_part_of_a_secret_is_shown_or_taken_for_the_host():
    """Secrets are made of signs, digits and letters that nothing else holds."""
    chance, opened = random.Random(0), 0
    pieces = [*"@@//#?:% .=&\\[]'\"", "://", "%4", "77", "Q", "ZX", "ZX", "Ж", "密"]
    for _ in range(2000):
        secret = "Q" + "".join(chance.choices(pieces, k=chance.randint(0, 7))) + "Z"
        secret = chance.choice([secret, secret[1:], secret[:-1]])
        scheme = chance.choice(["http", "rtsp", "mqtts"])
        place = chance.choice(["cam", "cam.example", "10.0.0.2", "[::1]"]) + chance.choice(["", ":81"])
        login, tail = chance.choice(
            [("me:{}@", ""), ("me:{}@", "/live"), ("", "/a/{}/1"), ("", "/v?pwd={}&n=1"), ("me:{}@", "/v?k={}&n=1")]
        )
        text = f"{scheme}://{login.format(secret)}{place}{tail.format(secret)}"
        shown = [redact(text), redact(text.partition("://")[2])]
        if not login:
            shown.pop()  # with no scheme, that is a file's name
        try:
            address = Address.parse(text)
        except AddressError as error:
            assert "two ways" in str(error), text
        else:
            opened += 1
            shown += [str(address), repr(address), redact_text(f"Failed: {address.url!r}, and {address.url}.")]
            shown += [address.template] if re.search("[QZXЖ密]", secret) and "77" not in secret else []
            assert address.place == place == urlsplit(address.url).netloc.rpartition("@")[2], text
            assert not login or address.password in (secret, unquote(secret)), text
        assert not re.search("[QZXЖ密]|77", " ".join(shown)), text
        encoded = quote(secret, safe="")  # as the message advises
        address = Address.parse(f"{scheme}://{login.format(encoded)}{place}{tail.format(encoded)}")
        assert address.place == place and address.password == (secret if login else "")
    assert opened > 1700
