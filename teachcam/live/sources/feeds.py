"""An open connection to a network camera, and what an http:// or https:// address can turn out to give."""

import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from functools import partial
from typing import NamedTuple

import av
from av.stream import Discard

from teachcam.live.sources import hls
from teachcam.live.sources.base import SourceError
from teachcam.live.sources.decoding import main_track, open_container, pixel_aspect
from teachcam.live.sources.mjpeg import JPEG_START, MAX_PICTURE_BYTES, jpegs_in
from teachcam.live.sources.web import Body, WebClient
from teachcam.pictures import MAX_PIXELS
from teachcam.system.addresses import Address

OPEN_TIMEOUT, READ_TIMEOUT = 4.0, 2.0
MAX_SNAPSHOTS_A_SECOND = 15
_PIECE_BYTES = 2**16
_ENDLESS_BYTES = 2**31 - 1  # a size that some cameras state for a live stream
_OTHER_SNAPSHOTS = {"image/png": "png", "image/webp": "webp", "image/bmp": "bmp"}


class Feed(NamedTuple):
    packets: Iterator[av.Packet]
    decoder: av.VideoCodecContext
    pixel_aspect: float = 1
    is_stored: bool = False  # so it arrives faster than it plays
    may_repeat: bool = False  # what the last connection gave, as a live playlist starts with a whole segment
    seconds: float = 0  # its length, if it states one
    file: Body | None = None  # if the server has said how many bytes it has


def container_feed(container: av.container.InputContainer, address: Address, opened: ExitStack) -> Feed:
    track = main_track(opened.enter_context(container))
    if not track:
        raise SourceError(f"{address} sends no video.")
    if is_playlist := container.format.name == "hls":
        for other in container.streams:  # or every quality would be downloaded
            other.discard = Discard.default if other is track else Discard.all
    is_stored = is_playlist or bool(container.duration)
    return Feed(
        container.demux(track),
        track.codec_context,
        pixel_aspect(track),
        is_stored,
        is_playlist and not container.duration,
        (container.duration or 0) / av.time_base,
    )


def web_feed(client: WebClient, address: Address, opened: ExitStack) -> Feed:
    """By what the answer holds, as neither its type nor the address can be relied on."""
    client.allow(OPEN_TIMEOUT)
    body = opened.enter_context(closing(Body(client, address.url_without_login)))
    start = b"--" if body.content_type.startswith("multipart/") else body.peek(32).lstrip(b"\xef\xbb\xbf \t\r\n")
    if start.lower().startswith((b"--", b"content-")):
        feed = _picture_feed(_jpegs(body), "mjpeg")
    elif start.startswith(JPEG_START) or body.content_type in _OTHER_SNAPSHOTS:
        codec = "mjpeg" if start.startswith(JPEG_START) else _OTHER_SNAPSHOTS[body.content_type]
        snapshots = opened.enter_context(closing(_snapshots(client, address, body, codec)))
        return _picture_feed(snapshots, codec)
    elif start.startswith(hls.PLAYLIST_START):
        body.close()
        client.allow(hls.PATIENCE)
        feed = container_feed(hls.open_playlist(client, body.url), address, opened)
        return feed._replace(packets=_each_within(hls.PATIENCE, feed.packets, client))
    elif start.startswith(b"<") or body.content_type == "text/html":
        advice = (
            'In a browser, right-click the live picture and choose "Copy image address", or see the camera\'s manual.'
        )
        raise SourceError(f"{address} gives a web page, and the stream's own address is needed. {advice}")
    else:
        size = body.size  # which it forgets if it is cut off
        # The file might be a playlist of another kind, which must not make FFmpeg open anything.
        feed = container_feed(open_container(body, {"protocol_whitelist": "none"}), address, opened)
        if size and (feed.is_stored or size < _ENDLESS_BYTES):
            feed = feed._replace(is_stored=True, file=body)
    return feed._replace(packets=_each_within(READ_TIMEOUT, feed.packets, client))


def _picture_feed(pictures: Iterator[bytes], codec: str) -> Feed:
    decoder = av.CodecContext.create(codec, "r")
    assert isinstance(decoder, av.VideoCodecContext)
    decoder.options = {"max_pixels": str(MAX_PIXELS)}
    return Feed(map(_key_frame, pictures), decoder)


def _key_frame(picture: bytes) -> av.Packet:
    packet = av.Packet(picture)
    packet.is_keyframe = True  # or a PNG is taken as a change to the one before
    return packet


def _jpegs(body: Body) -> Iterator[bytes]:
    return jpegs_in(iter(partial(body.read, _PIECE_BYTES), b""))


def _each_within(seconds: float, packets: Iterator[av.Packet], client: WebClient) -> Iterator[av.Packet]:
    client.allow(max(seconds, OPEN_TIMEOUT))
    for packet in packets:
        if not packet.size and client.fault:  # PyAV's last, which only empties the decoder
            return
        yield packet
        client.allow(seconds)


def _snapshots(client: WebClient, address: Address, body: Body, codec: str) -> Generator[bytes, None, None]:
    """The address is asked again whenever its answer ends. Some cameras put many JPEGs in one answer."""
    asked = time.perf_counter()
    client.allow(OPEN_TIMEOUT)
    while True:
        with closing(body):
            is_one = codec != "mjpeg" or (body.size and body.content_type.startswith("image/"))
            picture = b""
            for picture in filter(None, [body.read_all(MAX_PICTURE_BYTES)] if is_one else _jpegs(body)):
                yield picture
                client.allow(OPEN_TIMEOUT)
        if not picture or client.fault:
            return
        client.stopping.wait(asked + 1 / MAX_SNAPSHOTS_A_SECOND - time.perf_counter())
        asked = time.perf_counter()
        client.allow(OPEN_TIMEOUT)
        body = Body(client, address.url_without_login)
